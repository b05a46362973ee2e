#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pulse/time/window.h"

namespace pl {

/// A plain expression in T, the length of the graph's fastest input: what shape arithmetic makes of T with
/// sums, constant factors and rounding. Any such function rises by a fixed step over a fixed period, so one
/// period of its values stands for it exactly, and two are equal just when those are. Nothing is clamped
/// at zero: minima and comparisons give the answer that holds for a long clip.
class Length {
 public:
  Length(double constant = 0) : values_{constant} {}  // NOLINT(google-explicit-constructor)
  /// T itself.
  static Length variable();

  double at(Frames t) const noexcept;
  /// The value at `t` as a count of frames: whole, and not negative.
  Frames frames_at(Frames t) const noexcept;
  Frames period() const { return std::ssize(values_); }
  double slope() const { return step_ / static_cast<double>(period()); }
  std::optional<double> constant() const;
  bool is_monotone() const;
  /// The least and the greatest value over one period.
  std::pair<double, double> range() const;

  Length operator+(const Length& other) const;
  Length operator-(const Length& other) const { return *this + other * -1; }
  Length operator*(double factor) const;
  Length operator/(double divisor) const;
  Length floor() const;
  Length ceil() const { return (*this * -1).floor() * -1; }
  bool operator==(const Length& other) const;

  /// This expression, with `inner` in place of T.
  Length of(const Length& inner) const;
  /// The length after `window`, if this is the length before it.
  Length through(const Window& window) const;

  friend Length min(const Length& a, const Length& b);
  friend Length max(const Length& a, const Length& b) { return min(a * -1, b * -1) * -1; }

 private:
  Length with_period(Frames period) const;

  std::vector<double> values_;
  double step_ = 0;
};

/// "12", "T - 8" or "about T/2"
std::string to_string(const Length& length);

}  // namespace pl
