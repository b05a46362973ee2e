#pragma once

#include <memory>
#include <optional>

#include "engine/graph.h"
#include "pulse/plan/events.h"
#include "pulse/plan/step.h"
#include "pulse/time/length.h"

namespace pl {

/// How an op's frames relate to those of its inputs. Ops only state this; the pulsifier does the
/// arithmetic. The default is framewise.
struct TimeRule {
  /// How the first input is read. Any others are read frame by frame, at the rate of the output.
  Window window;
  /// The frame that the window's padding holds, broadcast to the input's shape. Zero if absent.
  std::optional<Tensor> fill;
  /// The step makes its own padding by mirroring or repeating real frames. It has no output until the
  /// input has `least_to_start` frames, and no padding at the end of fewer than `least_to_end`.
  Frames least_to_start = 0;
  Frames least_to_end = 0;
  /// How many frames before the start of its window the step may still read.
  Frames reach_back = 0;
  /// Replaces the window's length. Frames beyond the input's end are padding.
  std::optional<Length> length;
  /// Output frames leave in runs of this many, each when its last frame's window is there. So the step may
  /// read that far for any frame of the run. It suits a window that keeps the input's length.
  Frames chunk = 1;
  /// The step carries state from frame to frame.
  bool recurrent = false;
  /// The result is one frame, which sums up the whole input and so comes at flush.
  bool whole_stream = false;
  /// The result depends on the frame's number, so a piece of a signal does not give what the whole does.
  bool counts_frames = false;
  /// Saved state holds the frames of the result that are still needed, as they would be dear to compute
  /// again.
  bool saves_frames = false;

  bool is_framewise() const { return window.is_identity() && !length && !recurrent && !whole_stream; }
};

/// What a step is planned for.
struct StepContext {
  std::vector<FrameType> inputs;
  /// The value of each input that is a constant.
  std::vector<std::optional<Tensor>> constants;
  FrameType output;
  /// The frames of a usual call, to tune for, and the most that any call has.
  Frames usual_frames = 1;
  Frames most_frames = 1;

  /// Elements from one frame of an input to the next.
  Index frame_stride(Index input) const { return constants[input] ? 0 : inputs[input].size(); }
};

/// An op that can run pulse by pulse.
class Streamable : public Op {
 public:
  virtual TimeRule time_rule() const { return {}; }
  virtual EventKind events() const { return EventKind::None; }

  /// Null for an op whose frames are those of its first input, bit for bit: its readers then read that
  /// input's line in place. Also null for an op that `lower` replaces before a plan is made.
  virtual std::unique_ptr<Step> make_step(const StepContext& /*context*/) const { return nullptr; }

  /// An op may stream as other ops: it adds them to `graph` and returns the one with `node`'s value.
  virtual std::optional<NodeId> lower(Graph& /*graph*/, const Node& /*node*/) const { return std::nullopt; }

  bool is_framewise() const final { return time_rule().is_framewise(); }
};

/// Makes a `ConcreteStep<float>` or a `ConcreteStep<double>`.
template <template <class> class ConcreteStep, class... Arguments>
std::unique_ptr<Step> make_typed_step(DType dtype, const Arguments&... arguments) {
  if (dtype == DType::Float32) return std::make_unique<ConcreteStep<float>>(arguments...);
  return std::make_unique<ConcreteStep<double>>(arguments...);
}

/// Throws if the node's op cannot stream.
const Streamable& streamable(const Node& node);

/// Whether the node is a detector, whose frames hold an event for each channel.
inline bool gives_events(const Node& node) {
  const auto* op = node.as<Streamable>();
  return op != nullptr && op->events() != EventKind::None;
}

}  // namespace pl
