#pragma once

#include <iconv.h>

#include <string>
#include <string_view>

namespace pl {

/// Turns text in a named encoding into UTF-8, through iconv.
class TextDecoder {
 public:
  /// Throws an Error if there is no such encoding.
  explicit TextDecoder(const std::string& encoding);
  TextDecoder(const TextDecoder&) = delete;
  TextDecoder& operator=(const TextDecoder&) = delete;
  ~TextDecoder() { iconv_close(converter_); }

  /// The bytes may be cut anywhere. Throws an Error if they are not in the encoding.
  std::string decode(std::string_view bytes);

 private:
  std::string encoding_;
  iconv_t converter_;
  /// The start of a character whose end has not come.
  std::string cut_;
};

/// Throws an Error that names --encoding, unless the text is UTF-8.
void check_utf8(std::string_view text);

}  // namespace pl
