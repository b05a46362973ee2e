#pragma once

// What the steps of a source's clock say of its rate and its unit.

#include <optional>
#include <span>

#include "engine/op.h"

namespace pl {

/// From one reading of a clock to the next that differs.
struct ClockStep {
  /// In any one unit.
  double time = 0;
  /// Above 1 if a message has several frames, or if the clock is too coarse to tell rows apart.
  double frames = 1;
};

/// The time that a frame takes, measured over some steps, of which there must be at least one.
class MeasuredPeriod {
 public:
  explicit MeasuredPeriod(std::span<const ClockStep> steps);

  /// The mean over the steps that are no gaps.
  double period() const { return period_; }
  /// Their standard deviation, as a share of the period.
  double jitter() const { return jitter_; }

  /// Whether the rate is within 5% of 1 / `nominal`, as far as so few steps can show.
  bool fits(double nominal) const;
  /// Frames a second, with no more digits than the measurement supports: times of 0.0000, 0.0143, 0.0286, ...
  /// give 70 and not 69.9998. `unit` is the seconds in a time of 1.
  double rate(double unit) const;

 private:
  double period_ = 0;
  double jitter_ = 0;
  double count_ = 0;
  /// The relative error of `period_`, at worst.
  double error_ = 0;
  /// The mean with the gaps, which is the true period if rows come in bursts, and the step that a quarter are
  /// below, which is the true period if very many rows are lost.
  double overall_ = 0;
  double lower_quartile_ = 0;
  double share_at_quartile_ = 0;
};

/// The seconds in the unit of a Unix time, told by its size: s, ms, us or ns since 1970, for the years 2000
/// to 2100.
std::optional<double> unix_time_unit(double time);

/// The seconds in whichever of s, ms, us and ns brings this period nearest to that of the rate.
double nearest_time_unit(double period, double rate);

}  // namespace pl
