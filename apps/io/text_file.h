#pragma once

// What all readers of text agree on: it is UTF-8, perhaps after a byte order mark, with any line ending.

#include <string>
#include <string_view>
#include <vector>

#include "engine/shape.h"

namespace pl {

constexpr std::string_view kByteOrderMark = "\uFEFF";

/// UTF-16 and binary files both have zero bytes, which no text does.
inline bool could_be_text(std::string_view bytes) { return bytes.find('\0') == std::string_view::npos; }

struct TextLine {
  /// From 1.
  Index number;
  std::string text;
};

/// The lines that are not blank, trimmed. Throws an Error, to which the caller adds the path, unless the
/// bytes are text.
std::vector<TextLine> text_lines(std::string_view bytes);

}  // namespace pl
