#pragma once

#include <random>

#include "apps/cli/commands.h"
#include "apps/cli/run/frame_queue.h"
#include "pulse/batch.h"

namespace pl {

/// A stream with a queue at each port, so that files move in blocks of many pulses.
class QueuedStream {
 public:
  QueuedStream(const std::shared_ptr<const Plan>& plan, Index block_pulses, Chunking chunking);

  FrameQueue& input(Index port) { return inputs_[port]; }
  FrameQueue& output(Index port) { return outputs_[port]; }
  /// No more frames will join this input's queue.
  void end_input(Index port) { ended_[port] = true; }
  bool has_ended(Index port) const { return ended_[port]; }

  StreamStatus status() const { return status_; }
  Index non_finite_count() const { return state_.non_finite_count(); }

  /// The next chunk of each input's queue, for a batch to push.
  BatchItem offer();
  /// Takes in what the batch did with the offer. True if another could get further.
  bool settle(StreamStatus status);

 private:
  Frames next_chunk();

  StreamState state_;
  std::vector<FrameQueue> inputs_;
  std::vector<FrameQueue> outputs_;
  std::vector<bool> ended_;
  std::vector<InputChunk> offered_;
  std::vector<OutputChunk> room_;
  StreamStatus status_ = StreamStatus::Open;

  Chunking chunking_;
  std::minstd_rand random_;
  /// The size of the last offer, if none of it could be used: a chunk may be less than a frame of a slower
  /// input.
  Frames refused_ = 0;
  Frames chunk_ = 0;
};

/// Pushes all that the streams' queues allow, in batches.
void push_queued(Batch& batch, std::span<QueuedStream* const> streams);

}  // namespace pl
