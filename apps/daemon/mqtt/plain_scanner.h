#pragma once

#include <charconv>
#include <cmath>
#include <limits>

#include "apps/daemon/mqtt/reading.h"

namespace pl {

/// A double holds it exactly.
inline bool is_frame_number(double value) {
  return value >= 0 && value < 0x1p53 && value == std::floor(value);
}

/// A short cut, with no tree, for what busy sensors send: an array of flat frames, alone or as
/// {"start": N, "frames": ...}. It gives up at anything else, and leaves every error to the general parser.
class PlainScanner {
 public:
  PlainScanner(std::string_view text, const FrameType& type) : rest_(text), size_(type.size()) {}

  std::optional<Reading> scan() && {
    const bool is_whole =
        skip("{") ? start() && skip(",") && member("\"frames\"") && frames() && skip("}") : frames();
    return is_whole && skip("") && rest_.empty() ? std::optional(std::move(reading_)) : std::nullopt;
  }

 private:
  bool skip(std::string_view word) {
    while (!rest_.empty() && (rest_[0] == ' ' || rest_[0] == '\n' || rest_[0] == '\r'))
      rest_.remove_prefix(1);
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  bool member(std::string_view name) { return skip(name) && skip(":"); }

  bool start() {
    double value = 0;
    if (!member("\"start\"") || !number(value) || !is_frame_number(value)) return false;
    reading_.start = static_cast<Frames>(value);
    return true;
  }

  bool frames() {
    if (!skip("[")) return false;
    reading_.values.reserve(rest_.size() / 8);
    do {
      const bool is_nested = skip("[");
      if (!is_nested && size_ != 1) return false;
      for (Index i = 0; i < size_; ++i) {
        if ((i > 0 && !skip(",")) || !number(reading_.values.emplace_back())) return false;
      }
      if (is_nested && !skip("]")) return false;
    } while (skip(","));
    return skip("]");
  }

  bool number(double& value) {
    skip("");
    const auto [end, fault] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (fault != std::errc{} || !(std::abs(value) <= std::numeric_limits<float>::max())) return false;
    std::string_view text(rest_.data(), end);
    rest_.remove_prefix(text.size());
    // JSON has no ".5", "5." or "05".
    if (text.starts_with('-')) text.remove_prefix(1);
    const auto has_digit = [&](std::size_t at) {
      return at < text.size() && text[at] >= '0' && text[at] <= '9';
    };
    const std::size_t point = text.find('.');
    return has_digit(0) && !(text[0] == '0' && has_digit(1)) &&
           (point == std::string_view::npos || has_digit(point + 1));
  }

  std::string_view rest_;
  Index size_;
  Reading reading_;
};

}  // namespace pl
