#include "apps/io/table/text_decoder.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstdint>

#include "engine/error.h"

namespace pl {

TextDecoder::TextDecoder(const std::string& encoding)
    : encoding_(encoding), converter_(iconv_open("UTF-8", encoding.c_str())) {
  if (reinterpret_cast<std::intptr_t>(converter_) != -1) return;
  throw Error(fmt::format("there is no encoding '{}'", encoding), "give one such as utf-16 or windows-1252");
}

std::string TextDecoder::decode(std::string_view bytes) {
  cut_ += bytes;
  std::string text(4 * cut_.size(), '\0');
  char* from = cut_.data();
  char* to = text.data();
  std::size_t unread = cut_.size();
  std::size_t room = text.size();
  if (iconv(converter_, &from, &unread, &to, &room) == SIZE_MAX && errno == EILSEQ) {
    throw Error(fmt::format("the text is not {}", encoding_),
                "name its encoding, as in --encoding windows-1252, or save it as UTF-8");
  }
  cut_.erase(0, cut_.size() - unread);
  text.resize(text.size() - room);
  return text;
}

void check_utf8(std::string_view text) { TextDecoder("UTF-8").decode(std::string(text) + "\n"); }

}  // namespace pl
