#pragma once

#include "apps/reload/recent_input.h"
#include "pulse/run/batch.h"

namespace pl {

/// One plan's part in a signal's journey: a stream that joined at input frame `origin`, a multiple of the
/// plan's period. Frames here have the signal's own numbers. Output waits in the leg until it is taken.
class Leg {
 public:
  Leg(std::shared_ptr<const Plan> plan, Frames origin);

  const std::shared_ptr<const Plan>& plan() const { return plan_; }
  StreamState& state() { return state_; }
  StreamStatus status() const { return status_; }
  Frames origin() const { return origin_; }
  Frames position() const { return origin_ + state_.position(); }
  Frames produced(Index output) const;

  /// Readies the input up to frame `to`, and with `last` a flush, for `push_legs`. It is not copied.
  void offer(const RecentInput& input, Frames to, bool last);

  /// The bytes of frames [from, to). Older ones are dropped.
  std::string take(Index output, Frames from, Frames to);
  void drop_before(Index output, Frames frame);

  /// Pushes all that was offered to these legs, which have the batch's plan.
  friend void push_legs(Batch& batch, std::span<Leg* const> legs);

 private:
  BatchItem make_room();
  /// True if another push could get further.
  bool settle(StreamStatus status);

  std::shared_ptr<const Plan> plan_;
  StreamState state_;
  StreamStatus status_ = StreamStatus::Open;
  Frames origin_;
  std::vector<InputChunk> offered_;
  std::vector<OutputChunk> room_;
  /// For each output, the last frames that were produced.
  std::vector<std::string> held_;
};

}  // namespace pl
