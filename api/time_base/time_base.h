#pragma once

#include "api/time_base/clock_steps.h"
#include "api/time_base/gap_filler.h"

namespace pl {

/// Puts a source's rows on a pipeline's grid. Tables, MQTT messages and Spark's rows all pass through this,
/// so the same rows give the same frames from each.
///
/// A row's *position* is its time in the grid's periods, and frame n is the signal at position n. A row
/// within a quarter of a period of n is that frame, bit for bit. Any other frame lies on the line between the
/// rows on either side. Rows over 1.5 periods apart go to their nearest frames, and leave a gap for the
/// GapFiller:
///
///     positions   0     1.1    2.3    3.3            6.4   7.2
///     frames      0     1      2      3      4   5   6     7
///     made from   row   row    line   line   gap gap row   row
///
/// A frame is ready as soon as the row at or after it has come, so a steady source is not delayed at all.
class TimeBase {
 public:
  TimeBase(Index width, GapPolicy policy, Frames longest_gap);

  /// Throws an Error if the position is too far off to have a number.
  static void check_position(double position);

  /// Frames that have numbers, from `start` on. Any that have come before are passed over.
  void add_numbered(Frames start, std::span<const double> frames);
  /// Frames of which the first is at this position, and the others follow at the source's own rate. Throws as
  /// `check_position` does.
  void add_timed(double position, std::span<const double> frames);
  /// Frames with neither, which follow the last.
  void add_next(std::span<const double> frames);
  /// The source has ended, or begins again: all that waits becomes ready.
  void end_part();

  GapFiller& signal() { return filler_; }
  const GapFiller& signal() const { return filler_; }

  /// The rows that were left out, since they came after later ones.
  Index late_rows() const { return late_rows_; }
  /// How often the clock has gone back by more than jitter explains. Each time, a part began.
  Index restarts() const { return restarts_; }
  /// The source's rate as a multiple of the grid's, if its latest steps show that they plainly differ.
  std::optional<double> wrong_rate() const {
    return wrong_rate_ > 0 ? std::optional(wrong_rate_) : std::nullopt;
  }

  void exchange(Archive& archive);

 private:
  void follow_clock(double position);
  void measure(ClockStep step);
  void place_evenly(double first, double spacing, std::span<const double> frames);
  void place(double position, std::span<const double> row);
  void place_last_row();
  void emit(Frames number, std::span<const double> frame);

  Index width_;
  Frames longest_gap_;
  GapFiller filler_;

  /// The clock's last reading, as a position, and the frames that have had it.
  double reading_ = 0;
  Frames frames_at_reading_ = 0;
  bool has_advanced_ = false;
  /// Frames that repeat that reading, as those of a coarse clock do. They wait to be spread up to the next.
  std::vector<double> repeats_;
  /// The sum of the steps near the grid's rate, whose ratio is the source's own period.
  ClockStep usual_{0, 0};
  std::vector<ClockStep> steps_;
  bool has_measured_ = false;
  double wrong_rate_ = 0;

  /// The last row, which is empty before the first that has a time.
  std::vector<double> row_;
  double row_position_ = 0;
  Frames next_ = 0;
  std::vector<double> between_;

  Index late_rows_ = 0;
  Index restarts_ = 0;
};

}  // namespace pl
