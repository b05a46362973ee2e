#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include "engine/shape.h"

namespace pl {

/// Changes only ASCII letters.
std::string lower_case(std::string_view text);

/// The text with each control character spelt out, so that a terminal shows it rather than obeys it.
std::string printable(std::string_view text);

/// Without the spaces at its ends, the no-break kind included.
std::string_view trimmed(std::string_view text);

/// The number, if it is all of the text.
template <class Number>
std::optional<Number> parse_all(std::string_view text) {
  Number number = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (fault != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// "1 frame", "2 frames"
std::string count_of(Index count, std::string_view noun);
/// "48000 Hz", "31.25 Hz"
std::string format_rate(double rate);

}  // namespace pl
