#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "engine/counted_vector.h"
#include "pulse/time/window.h"

namespace pl {

/// An expression in T, the length of the graph's fastest input. Models compute with the clip's length ("pad
/// to a multiple of 4", "crop to the length of the input"), and a stream does not know it until the end. A
/// Length lets the importer do that arithmetic anyway, and find out which results do not depend on T after
/// all.
///
/// Whatever sums, constant factors and rounding make of T rises by a fixed step over a fixed period:
///
///     at(T + period) = at(T) + step
///
/// So one period of values, and the step, stand for it exactly. No formula is kept or simplified, and two
/// Lengths are equal just when their values are. For example:
///
///     expression                          period   values at T = 0, 1, ...   step
///     T                                   1        0                         1
///     ceil(T / 4), after a stride of 4    4        0 1 1 1                   1
///     4 ceil(T / 4) - T, a model's pad    4        0 3 2 1                   0
///
/// The last has a step of 0, so it is bounded, and `range` says that the pad is 3 frames at most.
///
/// Nothing is clamped at zero, as that would break the period: minima and comparisons give the answer that
/// holds for a long clip. A Length is immutable, and its copies share their values.
class Length {
 public:
  Length(double constant = 0) : Length(Values{constant}, 0) {}  // NOLINT(google-explicit-constructor)
  /// T itself.
  static Length variable();

  double at(Frames t) const noexcept;
  /// The value at `t` as a count of frames: whole, and not negative.
  Frames frames_at(Frames t) const noexcept;
  Frames period() const { return std::ssize(lap_->values); }
  double slope() const { return step_ / static_cast<double>(period()); }
  std::optional<double> constant() const;
  bool is_monotone() const;
  /// The least and the greatest value over one period.
  std::pair<double, double> range() const { return {lap_->least, lap_->greatest}; }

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
  using Values = CountedVector<double>;
  /// The values over the first period, and what would otherwise take a pass over them.
  struct Lap {
    Values values;
    double least;
    double greatest;
    bool rises;
  };

  Length(Values values, double step);
  /// The values, and their rise, over a multiple of the period.
  Values values_over(Frames ticks) const;
  double step_over(Frames ticks) const;

  std::shared_ptr<const Lap> lap_;
  double step_ = 0;
};

/// "12", "T - 8" or "about T/2"
std::string to_string(const Length& length);

}  // namespace pl
