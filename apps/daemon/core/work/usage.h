#pragma once

#include "apps/daemon/core/message.h"
#include "apps/daemon/core/pipelines/served.h"

namespace pl {

/// The least that each of a stream's queues may hold, however short memory is.
constexpr Index kLeastQueueBytes = Index{1} << 15;
/// Input, output, and output that is remembered for a client that reconnects.
constexpr Index kQueuesOfAStream = 3;

/// What a stream of this plan may take, with its queues at their least.
Index reserved_bytes(const Plan& plan);

/// The bytes of all inputs for each frame of the first.
double input_bytes_a_frame(const Plan& plan);

/// The most frames in a turn, however quick the last was. A stream's cost can jump: a pool of a million taps
/// does nothing until its window is full.
Frames longest_turn(const Served& served);

/// What a stream has cost lately, and so how much it may do in one turn.
class Usage {
 public:
  explicit Usage(const Served& served) { follow(served); }

  void follow(const Served& served);
  void note_turn(Frames frames, double seconds);
  void note_latency(double seconds);

  /// About a millisecond of work, but at least a pulse.
  Frames frames_a_turn() const { return frames_a_turn_; }
  /// The share of one worker's time, over the last few seconds.
  double load() const;
  /// The recent average, from the arrival of input until its results are ready.
  std::optional<double> latency() const { return latency_; }

 private:
  Frames least_frames_;
  Frames most_frames_;
  Frames frames_a_turn_;
  double load_ = 0;
  Moment last_turn_ = now();
  std::optional<double> latency_;
};

}  // namespace pl
