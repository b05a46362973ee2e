#pragma once

#include "api/time_base/archive.h"
#include "api/time_base/clock_steps.h"
#include "apps/daemon/mqtt/reading.h"

namespace pl {

/// One of the clocks in a sensor's messages: where its times fall among the frames, and how steadily it runs.
///
/// Its unsteadiness adds up how much each period differs from the one before, as a share of the longer. A
/// step that does not advance adds 1. At 100 Hz, times of 0, 10, 20 and 30 ms add up to 0, and times of 0, 5,
/// 25 and 30 ms to 0.5 + 0.75 + 0.75. A pause adds the same to every clock that sees it.
class SensorClock {
 public:
  /// `name` is a MessageClock's, or empty for whichever comes first in each message. If it `resamples`, the
  /// times may be at any rate.
  SensorClock(std::string_view name, double rate, bool resamples);

  /// What this clock says in a reading, or null.
  const MessageClock* find(const Reading& reading) const;
  /// Takes in a reading whose first frame has this number.
  void follow(const Reading& reading, Frames number);

  /// Until it has one, its times cannot place a frame.
  bool has_unit() const { return unit_ > 0; }
  double position_of(double time) const { return anchor_frame_ + frames_in(time - anchor_time_); }
  double frames_in(double duration) const { return duration * unit_ * rate_; }
  double anchor_frame() const { return anchor_frame_; }
  double last_time() const { return last_time_; }
  double unsteadiness() const { return unsteadiness_; }

  void exchange(Archive& archive);

 private:
  void anchor(const MessageClock& clock, Frames number);
  void note_step(ClockStep step, bool has_unit);

  /// A digest, which a float64 holds. Zero matches any name.
  double name_;
  double rate_;
  bool resamples_;

  /// The clock read `anchor_time_` at frame `anchor_frame_`. `unit_` is in seconds, and zero until known.
  bool is_anchored_ = false;
  double anchor_time_ = 0;
  double anchor_frame_ = 0;
  double unit_ = 0;

  /// The latest time, the frame that it was given for, and the period that led to it, in frames of the grid.
  double last_time_ = 0;
  double last_frame_ = 0;
  double last_period_ = 1;
  double unsteadiness_ = 0;
};

}  // namespace pl
