#pragma once

#include <cmath>
#include <deque>

#include "api/time_base/rate_converter.h"
#include "api/time_base/time_base.h"

namespace pl {

/// The time base of one key of MQTT or Spark, which may also resample it.
///
/// A table is measured before its pipeline is planned, so the plan can resample it. Keys share a plan, and
/// show their rates only as they go. So a key's first rows are held until their times give its rate. They
/// then go to a TimeBase whose grid has that rate, and a RateConverter brings its frames to the pipeline's:
///
///     rows at about 70 Hz -> TimeBase at 70 Hz -> RateConverter -> frames at 100 Hz
///
/// A key at the pipeline's own rate skips the converter, and keeps its bits. If the rate plainly changes, the
/// part ends and the key is measured again. All of this follows from the rows and their order alone, so a
/// replay gives the same frames. Positions and numbers are always those of the pipeline's grid.
class KeyTimeBase {
 public:
  /// Rates that differ by a larger factor are not resampled. A clock is then more likely to be wrong.
  static constexpr double kMostRatio = 1000;

  /// `rate` is the pipeline's. Unless it `resamples`, this is a plain TimeBase.
  KeyTimeBase(Index width, GapPolicy policy, Frames longest_gap, double rate, bool resamples);

  /// These are as a TimeBase's.
  void add_numbered(Frames start, std::span<const double> frames);
  void add_timed(double position, std::span<const double> frames);
  void add_next(std::span<const double> frames);
  void end_part();
  std::optional<double> wrong_rate() const;

  /// The periods of the grid that one of the source's frames takes, unless that is still to be measured.
  std::optional<double> source_period() const;

  /// These are as a GapFiller's.
  std::optional<Frames> ready();
  bool begins_part();
  Frames take(std::vector<double>& values, Frames most);
  std::vector<Gap> take_gaps();

  /// Frames that are ready are not saved, so take them first.
  void exchange(Archive& archive);

 private:
  /// A call that waits for the rate: one with no frames is `end_part`, and one with no position `add_next`.
  struct Held {
    double position = NAN;
    std::vector<double> frames;
  };

  bool converts() const { return converter_.ratio() != 1; }
  bool needs_measuring(double position) const;
  void accept(double position, std::span<const double> frames);
  void pass_on(double position, std::span<const double> frames);
  void release_held();
  std::optional<double> measured_ratio() const;
  bool change_ratio(double ratio);
  TimeBase base_at(double ratio) const;
  std::optional<Frames> first_ready();
  Frames take_ready(std::vector<double>& values, Frames most);
  void collect_gaps();

  Index width_;
  GapPolicy policy_;
  Frames longest_gap_;
  double rate_;
  bool resamples_;

  TimeBase base_;
  RateConverter converter_;
  /// While there are any, the rate is being measured.
  std::deque<Held> held_;
  bool has_times_ = false;
  double last_position_ = 0;
  /// The number after the last frame that was taken.
  Frames taken_end_ = 0;
  /// Whether the rate has changed since. The old part may reach past the start of the new, whose frames up to
  /// there are then dropped, so that no number is used twice.
  bool may_overlap_ = false;
  std::vector<Gap> gaps_;
};

}  // namespace pl
