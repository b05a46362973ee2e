#pragma once

#include <memory>
#include <span>

#include "engine/buffer.h"
#include "pulse/plan.h"

namespace pl {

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
};

/// All that a signal's past leaves behind: its delay lines, recurrent state and frame counts.
class StreamState {
 public:
  explicit StreamState(std::shared_ptr<const Plan> plan);

  /// Back to the start of a signal. Real-time safe.
  void reset() noexcept;
  /// How many NaNs and infinities the inputs have held. Each was read as zero.
  std::int64_t non_finite_count() const noexcept;

  const Plan& plan() const { return *plan_; }
  std::byte* memory() { return memory_.data(); }

 private:
  std::shared_ptr<const Plan> plan_;
  Buffer memory_;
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
  const StreamState& state() const { return state_; }
  const Plan& plan() const { return state_.plan(); }

 private:
  StreamState state_;
  Buffer workspace_;
};

}  // namespace pl
