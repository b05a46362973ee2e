#pragma once

#include "pulse/run/batch.h"
#include "pulse/run/frame_queue.h"

namespace pl {

/// A stream with a queue at each port, so that callers may bring and take any number of frames. The
/// libraries, `run`, the daemon and sound cards all stream through one. Only the constructor, `save` and
/// `restore` are not real-time safe.
class QueuedStream {
 public:
  /// A stream that is only ever advanced in a batch needs no scratch memory of its own.
  enum class Runs { Alone, InBatches };

  /// The most that one advance may do.
  struct Quota {
    /// Frames of the first input, with those of the others that span the same time.
    Frames frames = INT64_MAX;
    /// Pulses once every input has ended. With none, the stream is not even told of an end, and can be saved.
    Index flush_pulses = INT64_MAX;
  };

  /// Each queue holds about `block_pulses` pulses, at least 2; by default, a few kilobytes.
  explicit QueuedStream(const std::shared_ptr<const Plan>& plan, std::optional<Index> block_pulses = {},
                        Runs runs = Runs::Alone);

  /// As in Stream, but for outputs of any capacity. Frames for which there is no room wait for the next call.
  StreamStatus push(std::span<InputChunk> inputs, std::span<OutputChunk> outputs) noexcept;
  StreamStatus flush(std::span<OutputChunk> outputs) noexcept;
  void reset() noexcept;

  /// The frames that wait in the queues are saved too.
  SavedState save();
  void restore(const SavedState& saved);

  /// The frames that have joined an input's queue, and that have left an output's.
  Frames received(Index input) const noexcept { return state_.position(input) + inputs_[input].size(); }
  Frames delivered(Index output) const noexcept { return state_.produced(output) - outputs_[output].size(); }
  /// Open until every frame has also left its queue.
  StreamStatus status() const noexcept;
  /// Whether it has computed all that it ever will. Frames may still wait in the queues.
  bool is_finished() const noexcept { return status_ != StreamStatus::Open; }

  StreamState& state() { return state_; }
  const StreamState& state() const { return state_; }
  const Plan& plan() const { return state_.plan(); }

  // The parts of `push`, for callers that work in the queues' own memory, or that batch.

  FrameQueue& input(Index port) { return inputs_[port]; }
  const FrameQueue& input(Index port) const { return inputs_[port]; }
  FrameQueue& output(Index port) { return outputs_[port]; }
  const FrameQueue& output(Index port) const { return outputs_[port]; }
  /// No more frames will join this input's queue.
  void end_input(Index port) { ended_[port] = true; }
  void end_inputs() { std::fill(ended_.begin(), ended_.end(), true); }
  bool has_ended(Index port) const { return ended_[port]; }

  /// These move as many frames as fit, and add them to the chunks' `consumed` or `produced`.
  void fill(std::span<InputChunk> inputs) noexcept;
  void drain(std::span<OutputChunk> outputs) noexcept;

  void set_quota(const Quota& quota) { quota_ = quota; }
  /// Processes what the queues and the quota allow.
  void advance() noexcept;
  /// The same for many streams of the batch's plan.
  static void advance_together(Batch& batch, std::span<QueuedStream* const> streams) noexcept;
  /// Whether the last advance took a frame from any input's queue.
  bool has_consumed() const noexcept;

  /// Whether filling from `inputs` and advancing again could get further.
  bool can_go_on(std::span<const InputChunk> inputs = {}) const noexcept;
  /// Whether every output's queue could take a pulse.
  bool has_room() const noexcept;

 private:
  BatchItem begin_advance() noexcept;
  void end_advance(StreamStatus status) noexcept;

  StreamState state_;
  Buffer workspace_;
  std::vector<FrameQueue> inputs_;
  std::vector<FrameQueue> outputs_;
  std::vector<bool> ended_;
  std::vector<InputChunk> offered_;
  std::vector<OutputChunk> room_;
  Quota quota_;
  StreamStatus status_ = StreamStatus::Open;
  /// Whether the last advance may have stopped for want of room.
  bool was_full_ = false;
};

/// How many pulses of the plan's widest port fit in `bytes`.
Index pulses_in(const Plan& plan, Index bytes);

}  // namespace pl
