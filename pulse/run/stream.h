#pragma once

#include <memory>
#include <span>

#include "engine/buffer.h"
#include "pulse/plan/plan.h"
#include "pulse/run/frame_queue.h"
#include "pulse/run/incidents.h"
#include "pulse/run/mailbox.h"
#include "pulse/run/saved_state.h"

namespace pl {

struct Counters;

/// Frames offered to one input, in the plan's precision.
struct InputChunk {
  const void* data = nullptr;
  Frames frames = 0;
  /// The signal ends with these frames. Once they are consumed, the input no longer holds back the others.
  bool last = false;
  /// Set by `push`. The caller offers the rest again.
  Frames consumed = 0;
};

/// Room for frames of one output. Nothing is processed unless there is room for the port's `most_frames`.
struct OutputChunk {
  void* data = nullptr;
  Frames capacity = 0;
  /// Set by `push` and `flush`.
  Frames produced = 0;
};

enum class StreamStatus {
  Open,      ///< More frames may come.
  Finished,  ///< Every input has ended, and every output frame has been produced.
  TooShort,  ///< Finished, but a node had too few frames to pad by reflection, so some are missing.
  Faulted,   ///< Stopped at a frame that has no value, after all the output that was due before it.
};

/// All that a signal's past leaves behind: its delay lines, recurrent state, parameters and frame counts.
/// Only `save` and `restore` are not real-time safe.
class StreamState {
 public:
  explicit StreamState(std::shared_ptr<const Plan> plan);

  /// Back to the start of a signal. Parameters keep the values that they were last set to.
  void reset() noexcept;
  /// How many NaNs and infinities the inputs have held. Port::holds_last_finite says what stood in.
  std::int64_t non_finite_count() const noexcept;
  const Incidents& incidents() const noexcept;

  /// The frames consumed and produced since the start of the signal.
  Frames position(Index input = 0) const noexcept;
  Frames produced(Index output) const noexcept;
  /// For an output of segments: the one that is going on in this channel, in the output's frames.
  std::optional<Event> active(Index output, Index channel) const noexcept;

  /// Changes a parameter from the first frame of the next push on, over `ramp` frames of the first input.
  /// False if there is no such parameter, or the value is not finite. These three may be called while
  /// another thread pushes, with one thread at a time setting each parameter.
  bool set(Index parameter, double value, Frames ramp = 0) noexcept;
  double parameter(Index parameter) const noexcept { return mailboxes_[parameter].value(); }
  /// The frame of the first input at which the last change began. Nothing while it waits for a push.
  std::optional<Frames> changed_at(Index parameter) const noexcept {
    return mailboxes_[parameter].delivered_at();
  }

  /// Throws an Error if an input has ended, or after a fault.
  SavedState save();
  /// Carries on from `saved`, at about the cost of pushing a receptive field. Throws an Error, and changes
  /// nothing, if it is another pipeline's. Returns the frames that each output is owed, which come before
  /// those of the next push. Only an older version's state has any: see replay.h.
  std::vector<FrameQueue> restore(const SavedState& saved);

  const Plan& plan() const { return *plan_; }
  const std::shared_ptr<const Plan>& shared_plan() const { return plan_; }
  /// The memory for a push, with the changes that were waiting now begun.
  std::byte* begin_push() noexcept {
    if (!mailboxes_.empty()) deliver_changes();
    return memory_.data();
  }

 private:
  friend class WarmStart;

  Counters counters() const noexcept;
  /// Makes the mailboxes agree with ramps that were written straight into the memory.
  void adopt_ramps() noexcept;
  void deliver_changes() noexcept;

  std::shared_ptr<const Plan> plan_;
  Buffer memory_;
  std::vector<Mailbox> mailboxes_;
};

/// One signal going through a plan. After construction nothing here allocates, locks or throws.
class Stream {
 public:
  explicit Stream(std::shared_ptr<const Plan> plan);

  /// Processes input, up to a pulse at a time, until it runs out or an output lacks room. Inputs advance
  /// together at their fixed ratios, so one may be left with a surplus. With every input `last`, this
  /// goes on to flush.
  StreamStatus push(std::span<InputChunk> inputs, std::span<OutputChunk> outputs) noexcept;

  /// Ends the inputs and produces the tail, as far as there is room. Call it while it returns Open.
  StreamStatus flush(std::span<OutputChunk> outputs) noexcept { return push({}, outputs); }

  void reset() noexcept { state_.reset(); }
  StreamState& state() { return state_; }
  const StreamState& state() const { return state_; }
  const Plan& plan() const { return state_.plan(); }

 private:
  StreamState state_;
  Buffer workspace_;
};

}  // namespace pl
