#pragma once

#include <random>

#include "apps/cli/run/changes.h"
#include "apps/cli/run/frame_queue.h"
#include "pulse/batch.h"

namespace pl {

/// A stream with a queue at each port, so that files move in blocks of many pulses.
class QueuedStream {
 public:
  QueuedStream(StreamState state, Index block_pulses, const RunCommand& command,
               std::span<const Change> changes);

  FrameQueue& input(Index port) { return inputs_[port]; }
  Frames queued(Index input) const { return inputs_[input].size(); }
  FrameQueue& output(Index port) { return outputs_[port]; }
  /// No more frames will join this input's queue.
  void end_input(Index port) { ended_[port] = true; }
  bool has_ended(Index port) const { return ended_[port]; }

  StreamStatus status() const { return status_; }
  /// Whether it has been flushed, or if it is to be saved, has gone as far as its inputs allow.
  bool is_done() const;
  StreamState& state() { return state_; }
  const StreamState& state() const { return state_; }
  /// The changes whose frames have not come.
  std::span<const Change> changes_left() const { return changes_; }

  /// The next chunk of each input's queue, for a batch to push.
  BatchItem offer();
  /// Takes in what the batch did with the offer. True if another could get further.
  bool settle(StreamStatus status);

 private:
  Frames next_chunk();
  Frames frames_to_next_change() const;

  StreamState state_;
  std::vector<FrameQueue> inputs_;
  std::vector<FrameQueue> outputs_;
  std::vector<bool> ended_;
  std::vector<InputChunk> offered_;
  std::vector<OutputChunk> room_;
  StreamStatus status_ = StreamStatus::Open;

  std::span<const Change> changes_;
  bool flushes_;
  bool is_starved_ = false;

  Chunking chunking_;
  std::minstd_rand random_;
  /// The size of the last offer, if none of it could be used: a chunk may be less than a frame of a slower
  /// input.
  Frames refused_ = 0;
  Frames chunk_ = 0;
  /// Whether the chunk's size kept frames out of the last offer.
  bool withheld_ = false;
};

/// Pushes all that the streams' queues allow, in batches.
void push_queued(Batch& batch, std::span<QueuedStream* const> streams);

}  // namespace pl
