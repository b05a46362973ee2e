#include "ops/time/pad.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "engine/error.h"
#include "ops/shape/rearrange.h"
#include "ops/spec/backward.h"
#include "ops/spec/op_spec.h"
#include "pulse/time/clock.h"

namespace pl {
namespace {

/// The position within [0, size) that padding at `position` repeats. Constant padding gives `size`.
Index source_of(Index position, Index size, PadMode mode) {
  if (position >= 0 && position < size) return position;
  switch (mode) {
    case PadMode::Constant: break;
    case PadMode::Edge: return std::clamp<Index>(position, 0, size - 1);
    case PadMode::Wrap: return position - floor_div(position, size) * size;
    case PadMode::Reflect: {
      const Index folded = size == 1 ? 0 : std::abs(position) % (2 * size - 2);
      return folded < size ? folded : 2 * size - 2 - folded;
    }
  }
  return size;
}

class PadStep final : public Step {
 public:
  PadStep(const PadParams& params, Index frame_bytes)
      : before_(params.before), mode_(params.mode), frame_bytes_(frame_bytes) {}

  void run(const Call& call) const noexcept override {
    const Frames first = call.first - before_;
    // Constant padding is in the line already.
    if (mode_ == PadMode::Constant || (first >= 0 && first + call.count <= call.input_end())) {
      std::memcpy(call.output, call.in<std::byte>(0, first), call.count * frame_bytes_);
      return;
    }
    for (Frames t = 0; t < call.count; ++t) {
      const Frames source = source_of(first + t, call.input_end(), mode_);
      std::memcpy(call.output + t * frame_bytes_, call.in<std::byte>(0, source), frame_bytes_);
    }
  }

 private:
  Frames before_;
  PadMode mode_;
  Index frame_bytes_;
};

NodeId build_pad(NodeRequest& request) {
  const auto& name = request.get<std::string>("mode");
  const PadMode mode = name == "reflect" ? PadMode::Reflect
                       : name == "edge"  ? PadMode::Edge
                                         : PadMode::Constant;
  const auto& pads = request.get<std::vector<Padding>>("padding");
  const auto value = request.get<double>("value");
  const Shape shape = request.input_shape();
  if (pads.size() > shape.size() + 1) {
    throw Error(fmt::format("'padding' has {} pairs, but there are only time and frames of {}", pads.size(),
                            to_string(shape)),
                "give a pair for time, then at most one for each axis of the frame");
  }
  if (std::any_of(pads.begin(), pads.end(),
                  [](const Padding& pad) { return pad.mode != Padding::Mode::Explicit; })) {
    throw Error("a named padding depends on a kernel, and 'pad' has none",
                "give 'padding' as [before, after]");
  }
  NodeId result = request.inputs[0];
  if (pads.size() > 1) {
    Tensor sources = positions(shape, 1);
    for (Index axis = 0; axis + 1 < std::ssize(pads); ++axis) {
      sources = pad_axis(sources, axis, pads[axis + 1].before, pads[axis + 1].after, mode, 0);
    }
    result = request.add(make_remap(sources), {request.add_constant(Tensor::filled({}, value)), result});
  }
  return request.add(make_pad({pads[0].before, pads[0].after, mode, value}), {result});
}

}  // namespace

Tensor pad_axis(const Tensor& tensor, Index axis, Index before, Index after, PadMode mode, double fill) {
  if (before == 0 && after == 0) return tensor;
  // Cutting comes first: what is cut is not there to be mirrored.
  const Index cut = std::max<Index>(-before, 0);
  const Index size = tensor.shape()[axis] - cut - std::max<Index>(-after, 0);
  const Index length = tensor.shape()[axis] + before + after;
  if (length < 0 || (size <= 0 && length > 0 && mode != PadMode::Constant)) {
    throw Error(
        fmt::format("pads of {} and {} leave nothing of an axis of {}", before, after, tensor.shape()[axis]),
        "cut less");
  }
  Shape filler = tensor.shape();
  filler[axis] = 1;
  CountedVector<Index> indices(length);
  for (Index i = 0; i < length; ++i) {
    const Index source = source_of(i - before - cut, size, mode);
    indices[i] = source == size ? tensor.shape()[axis] : source + cut;
  }
  return take(concatenate({tensor, Tensor::filled(filler, fill, tensor.dtype())}, axis), axis, indices);
}

TimeRule Pad::time_rule() const {
  TimeRule rule{.window = {.pad_before = params_.before, .pad_after = params_.after},
                .length = params_.length};
  if (params_.mode == PadMode::Constant) {
    rule.fill = Tensor::filled({}, params_.value);
    return rule;
  }
  const bool mirrors = params_.mode == PadMode::Reflect;
  rule.least_to_start = mirrors ? params_.before + 1 : 1;
  rule.least_to_end = mirrors ? params_.after + 1 : 1;
  rule.reach_back = (mirrors ? 2 : 1) * params_.after + 1;
  return rule;
}

Tensor Pad::evaluate(const Clips& clips) const {
  const TimeRule rule = time_rule();
  const Clock clock{.window = rule.window,
                    .least_to_start = rule.least_to_start,
                    .least_to_end = rule.least_to_end,
                    .length = rule.length};
  const Frames length = clock.length_after(clips.length(0), clips.graph_length);
  if (length == 0) return clips.make_output(0);
  const Frames after = length - params_.before - clips.length(0);
  return pad_axis(clips.inputs[0], 1, params_.before, std::max<Frames>(after, 0), params_.mode, params_.value)
      .sliced(1, 0, length);
}

std::unique_ptr<Step> Pad::make_step(const StepContext& context) const {
  return is_framewise() ? nullptr : std::make_unique<PadStep>(params_, context.output.bytes());
}

Backward Pad::make_backward(const BackwardContext& context) const {
  if (params_.mode == PadMode::Constant) return copying_backward(context.output, -params_.before);
  const auto pass = [before = params_.before, mode = params_.mode, size = context.output.size()]<class T>(
                        const GradientKernels<T>& kernels, const BackwardCall& call) {
    for (Frames t = call.first; t < call.first + call.count; ++t) {
      kernels.add(call.out_gradient<T>(t),
                  call.in_gradient<T>(0, source_of(t - before, call.input_end, mode)), size);
    }
  };
  return {kernel_pass(context.output.dtype, pass)};
}

void add_pad_ops(std::vector<OpSpec>& table) {
  table.push_back(
      {.name = "pad",
       .summary = "Adds frames to the ends of the signal, or positions to the frame's axes.",
       .time_rule = "window",
       .attributes =
           {{.name = "padding",
             .kind = AttributeKind::Padding,
             .doc = "[before, after] along time, or a list of such pairs: time, then the frame's axes.",
             .required = true},
            {.name = "mode",
             .kind = AttributeKind::Text,
             .doc = "What the padding holds: `value`, the mirrored signal, or its end repeated.",
             .fallback = R"("constant")",
             .choices = {"constant", "reflect", "edge"}},
            {.name = "value",
             .kind = AttributeKind::Number,
             .doc = "What constant padding holds.",
             .fallback = "0"}},
       .build = build_pad});
}

}  // namespace pl
