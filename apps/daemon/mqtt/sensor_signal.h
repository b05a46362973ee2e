#pragma once

#include "api/time_base/key_time_base.h"
#include "apps/daemon/mqtt/sensor_clock.h"

namespace pl {

/// One signal of a sensor, from its first message to a flush or a restart: where each message belongs in it,
/// by its time or else by its `start`. It depends on nothing but the messages, so replaying them gives the
/// same frames.
///
/// Of several clocks it begins with the one that is usually the steadiest. For the first messages it follows
/// them all, and changes to one that proves plainly steadier. After those the choice stands.
class SensorSignal {
 public:
  enum class Verdict { Follows, Repeats, BeginsAgain };

  /// Without a `rate`, times are not used. If it `resamples`, they may be at any other.
  SensorSignal(Index width, std::optional<double> rate, const GapRule& gaps, bool resamples);

  /// Carries on from a stream whose past is otherwise unknown. `last` is its last frame, or empty.
  void follow(Frames next, std::vector<double> last);

  Verdict judge(const Reading& reading) const;
  /// For a reading that follows. Throws an Error, and changes nothing, if its time is absurd.
  void add(const Reading& reading);
  void end() { base_.end_part(); }

  KeyTimeBase& frames() { return base_; }
  /// The `start` that the next message should have.
  Frames next_start() const { return next_start_; }
  /// The wall-clock time of frame 0, if the messages tell.
  std::optional<Timestamp> start() const;
  /// The rate of the sensor's clock, while that plainly differs from the pipeline's.
  std::optional<double> wrong_rate() const;

  void exchange(Archive& archive);

 private:
  bool uses_times(const Reading& reading) const { return rate_ && !reading.clocks.empty(); }
  bool repeats_opening(const Reading& reading) const;
  std::size_t choose_clock(const Reading& reading) const;
  Verdict judge_by_time(const Reading& reading, const SensorClock& clock) const;
  std::vector<SensorClock> clocks_after(const Reading& reading) const;
  double place(const Reading& reading, const std::vector<SensorClock>& clocks);

  Index width_;
  std::optional<double> rate_;
  Frames longest_gap_;
  bool resamples_;
  KeyTimeBase base_;

  bool has_begun_ = false;
  Frames next_start_ = 0;
  /// The first frames of the message whose `start` was 0, if there was one, and its time.
  std::vector<double> opening_;
  double opening_time_ = 0;

  /// The first is in use. The others are kept only while they may still take its place.
  std::vector<SensorClock> clocks_;
  Index timed_messages_ = 0;
  /// Of the first message that had a time, and then of the latest.
  std::vector<double> digests_;
  Timestamp start_;
};

}  // namespace pl
