#pragma once

#include <cstdint>
#include <string>

namespace pl {

/// An exact ratio of two rates, in lowest terms.
struct Ratio {
  std::int64_t up = 1;
  std::int64_t down = 1;

  static Ratio of(std::int64_t up, std::int64_t down);
  /// The simplest ratio that equals `value` to 12 digits.
  static Ratio nearest(double value);

  Ratio operator*(Ratio other) const;
  Ratio inverse() const { return {down, up}; }
  double value() const { return static_cast<double>(up) / static_cast<double>(down); }
  bool operator==(const Ratio&) const = default;

  /// floor(count x ratio) and ceil(count x ratio), for count >= 0, without overflowing on the way.
  constexpr std::int64_t floor_of(std::int64_t count) const {
    return down <= 1 ? count * up : count / down * up + count % down * up / down;
  }
  constexpr std::int64_t ceil_of(std::int64_t count) const {
    return down <= 1 ? count * up : count / down * up + (count % down * up + down - 1) / down;
  }
};

/// "3" or "3/2"
std::string to_string(Ratio ratio);

}  // namespace pl
