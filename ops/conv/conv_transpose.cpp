#include "ops/conv/conv_transpose.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "engine/coded_tensor.h"
#include "engine/error.h"
#include "ops/conv/conv.h"
#include "ops/conv/geometry.h"
#include "ops/shape/rearrange.h"
#include "ops/spec/window_attributes.h"
#include "ops/time/crop.h"
#include "ops/time/framing.h"

namespace pl {
namespace {

/// One axis of a transposed conv, seen as `stride` ordinary convs whose outputs interleave. Output
/// q * stride + phase gets tap k from input q - lag, where k * dilation = lag * stride + phase.
struct Polyphase {
  explicit Polyphase(const Window& axis) : stride(axis.stride), dilation(axis.dilation) {
    Index spacing = 0;
    for (Index k = 0; k < axis.taps; ++k) spacing = std::gcd(spacing, lag(k));
    const Index longest = lag(axis.taps - 1);
    // Whole strides of output beyond the kernel's reach hold only the bias.
    const Index surplus = (longest + 1) * stride - axis.extent() + axis.pad_after;
    const Index extra = ceil_div(std::max<Index>(-surplus, 0), stride);
    const Index lead = ceil_div(std::max<Index>(-axis.pad_before, 0), stride);
    window = {.taps = spacing == 0 ? 1 : longest / spacing + 1,
              .dilation = std::max<Index>(spacing, 1),
              .pad_before = longest + lead,
              .pad_after = longest + extra};
    cut_before = axis.pad_before + lead * stride;
    cut_after = surplus + extra * stride;
  }

  Index lag(Index k) const { return k * dilation / stride; }
  Index phase(Index k) const { return k * dilation % stride; }
  Index tap(Index k) const { return window.taps - 1 - lag(k) / window.dilation; }

  Index stride;
  Index dilation;
  Window window;
  /// What to drop from the interleaved outputs.
  Index cut_before;
  Index cut_after;
};

/// Along time this gives every interleaved frame, and a crop follows. Its gradient is that of the ops that
/// it is lowered to.
class ConvTranspose final : public Streamable, public Weighted {
 public:
  explicit ConvTranspose(ConvTransposeParams params) : params_(std::move(params)) {}

  std::string_view name() const override { return "conv_transpose"; }

  FrameType infer(std::span<const FrameType> inputs) const override {
    check_channels(inputs[0].shape.back(), params_.weights.shape()[0], out_channels(), params_.groups);
    Shape shape;
    for (std::size_t axis = 1; axis < params_.axes.size(); ++axis) {
      const Window& window = params_.axes[axis];
      const Index full = checked_product(inputs[0].shape[axis - 1] - 1, window.stride) + window.extent();
      shape.push_back(full - window.pad_before - window.pad_after);
      if (shape.back() > 0) continue;
      throw Error(fmt::format("the padding cuts all {} positions of frame axis {}", full, axis - 1),
                  "use less padding");
    }
    shape.push_back(out_channels());
    return {shape, inputs[0].dtype};
  }

  double macs(std::span<const FrameType> inputs, const FrameType& /*output*/) const override {
    const Index positions = inputs[0].size() / inputs[0].shape.back();
    return static_cast<double>(params_.weights.size() * positions) /
           static_cast<double>(params_.axes[0].stride);
  }

  TimeRule time_rule() const override {
    Window window = Polyphase(params_.axes[0]).window;
    window.upsample = params_.axes[0].stride;
    return {.window = window};
  }

  /// Each output gathers what the inputs scatter, tap by tap: the geometry of the conv that this transposes.
  Tensor evaluate(const Clips& clips) const override {
    const Frames length = time_rule().window.length(clips.length(0));
    Tensor output = params_.bias.cast(clips.output.dtype)
                        .broadcast_to(concatenated({clips.batch, length}, clips.output.shape))
                        .copy();
    if (clips.length(0) == 0) return output;
    std::vector<Window> axes = params_.axes;
    const Polyphase time(axes[0]);
    axes[0].pad_before -= time.cut_before;
    axes[0].pad_after -= time.cut_after;
    const Geometry geometry({output.shape().begin() + 1, output.shape().end() - 1}, axes);
    with_type(output.dtype(), [&]<class T>(T) { scatter<T>(geometry, clips.inputs[0], output); });
    return output;
  }

  /// A polyphase conv, whose channels are then dealt out over space and time.
  std::optional<NodeId> lower(Graph& graph, const Node& node) const override {
    const std::vector<Polyphase> axes(params_.axes.begin(), params_.axes.end());
    const Shape input = graph[node.inputs[0]].type.shape;
    ConvParams conv = polyphase_conv(axes);
    conv.space.assign(input.begin(), input.end() - 1);
    const NodeId phases = graph.add(node.name + "/phases", make_conv(std::move(conv)), node.inputs);

    // From [space..., group, phases..., channel] to [time phase, (position, phase)..., group, channel].
    const Index rank = std::ssize(axes) - 1;
    Shape split = graph[phases].type.shape;
    split.back() = params_.groups;
    for (const Polyphase& axis : axes) split.push_back(axis.stride);
    split.push_back(params_.weights.shape()[1]);
    Shape order{rank + 1};
    Shape joined{axes[0].stride};
    for (Index axis = 0; axis < rank; ++axis) {
      order.insert(order.end(), {axis, rank + 2 + axis});
      joined.push_back(split[axis] * axes[axis + 1].stride);
    }
    order.insert(order.end(), {rank, 2 * rank + 2});
    joined.push_back(out_channels());
    Tensor sources = positions(split).transposed(order).reshaped(joined);
    for (Index axis = 1; axis <= rank; ++axis) {
      sources = sources.sliced(axis, axes[axis].cut_before, joined[axis] - axes[axis].cut_after);
    }
    if (axes[0].stride == 1)
      return graph.add(node.name, make_remap(sources.reshaped(node.type.shape)), {phases});
    const NodeId runs = graph.add(node.name + "/runs", make_remap(sources), {phases});
    return graph.add(node.name, make_unframe(axes[0].stride), {runs});
  }

  std::vector<Tensor> weights() const override { return {params_.weights, params_.bias}; }
  OpPtr with_weights(std::span<const Tensor> weights) const override {
    return std::make_shared<ConvTranspose>(
        ConvTransposeParams{weights[0], weights[1], params_.groups, params_.axes});
  }

 private:
  Index out_channels() const { return params_.weights.shape()[1] * params_.groups; }

  template <class T>
  void scatter(const Geometry& geometry, const Tensor& input, Tensor& output) const {
    const Shape& shape = params_.weights.shape();
    const Index taps = element_count(shape, 2, std::ssize(shape));
    const Tensor by_tap =
        params_.weights.reshaped({shape[0], shape[1], taps}).transposed({2, 0, 1}).cast(kDTypeOf<T>);
    const Index batch = input.shape()[0];
    for (Index clip = 0; clip < batch; ++clip) {
      const T* from = input.data<T>() + clip * (input.size() / batch);
      T* to = output.data<T>() + clip * (output.size() / batch);
      for (const Strip& strip : geometry.strips()) {
        for (Index row = 0; row < strip.rows; ++row) {
          const T* x = from + (strip.output + row * strip.output_step) * shape[0];
          for (const Tap& tap : geometry.zones()[strip.zone]) {
            T* y = to + (strip.input + row * strip.input_step + tap.offset) * out_channels();
            const T* w = by_tap.data<T>() + tap.index * shape[0] * shape[1];
            for (Index in = 0; in < shape[0]; ++in) {
              T* group = y + in / (shape[0] / params_.groups) * shape[1];
              for (Index out = 0; out < shape[1]; ++out) group[out] += x[in] * *w++;
            }
          }
        }
      }
    }
  }

  /// Its output channels are [group, phases..., channel].
  ConvParams polyphase_conv(const std::vector<Polyphase>& axes) const {
    const Shape& shape = params_.weights.shape();
    const Index group_inputs = shape[0] / params_.groups;
    ConvParams conv{.groups = params_.groups};
    Shape strides, kernel;
    for (const Polyphase& axis : axes) {
      conv.axes.push_back(axis.window);
      strides.push_back(axis.stride);
      kernel.push_back(axis.window.taps);
    }
    const Index phases = element_count(strides);
    const Shape turned = concatenated({checked_product(out_channels(), phases), group_inputs}, kernel);
    const auto fills_its_phases = [](const Window& axis) {
      return axis.dilation == 1 && axis.taps % axis.stride == 0;
    };
    conv.weights = std::all_of(params_.axes.begin(), params_.axes.end(), fills_its_phases)
                       ? moved_weights(axes).reshaped(turned)
                       : scattered_weights(axes, turned);
    conv.bias = params_.bias.reshaped({params_.groups, 1, shape[1]})
                    .broadcast_to({params_.groups, phases, shape[1]})
                    .reshaped({out_channels() * phases});
    return conv;
  }

  /// If every phase has every tap, its weights are only a transpose away, and so stay as their file stored
  /// them.
  Tensor moved_weights(const std::vector<Polyphase>& axes) const {
    // From [group, in, out, (lag, phase)...] to [group, phases..., out, in, lags...], and the longest lag
    // first.
    const Shape& shape = params_.weights.shape();
    const Index rank = std::ssize(axes);
    Shape split{params_.groups, shape[0] / params_.groups, shape[1]};
    Shape phases, lags;
    for (const Polyphase& axis : axes) {
      lags.push_back(std::ssize(split));
      phases.push_back(std::ssize(split) + 1);
      split.insert(split.end(), {axis.window.taps, axis.stride});
    }
    const Shape order = concatenated(concatenated(concatenated({0}, phases), Shape{2, 1}), lags);
    Tensor moved = params_.weights.reshaped(split).transposed(order);
    for (Index axis = 0; axis < rank; ++axis) moved = reversed(moved, rank + 3 + axis);
    return moved;
  }

  /// Otherwise zeros stand for the taps that a phase lacks.
  Tensor scattered_weights(const std::vector<Polyphase>& axes, const Shape& turned) const {
    const Shape& shape = params_.weights.shape();
    const Index group_inputs = turned[1];
    Tensor weights(turned, params_.weights.dtype());
    Shape at(shape.size());
    Index next = 0;
    do {
      Index out = at[0] / group_inputs;
      for (std::size_t axis = 0; axis < axes.size(); ++axis)
        out = out * axes[axis].stride + axes[axis].phase(at[axis + 2]);
      Index target = (out * shape[1] + at[1]) * group_inputs + at[0] % group_inputs;
      for (std::size_t axis = 0; axis < axes.size(); ++axis)
        target = target * turned[axis + 2] + axes[axis].tap(at[axis + 2]);
      weights.set(target, params_.weights.at(next++));
    } while (next_position(at, shape));
    return weights;
  }

  ConvTransposeParams params_;
};

NodeId build_conv_transpose(NodeRequest& request) {
  const Tensor written = read_weights(request, true);
  const WindowRequest window(request, written.rank() - 2);
  const Tensor weights = window.time_first(written);
  const Index groups = request.get<Index>("groups");
  std::vector<Window> axes =
      window.windows({weights.shape().begin() + 2, weights.shape().end()}, window.per_axis("stride", 1));
  const std::vector<Padding> padding = window.padding();
  const Shape output_padding = window.per_axis("output_padding", 0);
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    axes[axis] = with_transposed_padding(axes[axis], padding[axis], output_padding[axis]);
  }
  const AddNode add = [&](OpPtr op, std::vector<NodeId> inputs) {
    return request.add(std::move(op), std::move(inputs));
  };
  return window.finish(add_conv_transpose(
      add, window.input(), {weights, read_bias(request, weights.shape()[1] * groups), groups, axes}));
}

}  // namespace

NodeId add_conv_transpose(const AddNode& add, NodeId input, ConvTransposeParams params) {
  const Polyphase time(params.axes[0]);
  const NodeId full = add(std::make_shared<ConvTranspose>(std::move(params)), {input});
  return time.cut_before == 0 && time.cut_after == 0
             ? full
             : add(make_crop(time.cut_before, time.cut_after), {full});
}

Window with_transposed_padding(Window window, Padding padding, Index output_padding) {
  const Index overlap = checked_product(window.taps - 1, window.dilation) + 1 - window.stride;
  const Index total = overlap + output_padding;
  switch (padding.mode) {
    case Padding::Mode::Explicit: break;
    case Padding::Mode::Causal: padding.after = total; break;
    case Padding::Mode::SameUpper:
    case Padding::Mode::SameLower:
      padding.before = (std::max<Index>(total, 0) + (padding.mode == Padding::Mode::SameLower ? 1 : 0)) / 2;
      padding.after = total - padding.before;
  }
  window.pad_before = padding.before;
  window.pad_after = padding.after - output_padding;
  return window;
}

void add_conv_transpose_ops(std::vector<OpSpec>& table) {
  std::vector<Attribute> attributes = weight_attributes("[in, out / groups, kernel...]");
  attributes.push_back({.name = "output_padding",
                        .kind = AttributeKind::Integers,
                        .doc = "Positions added to the end.",
                        .fallback = "0",
                        .minimum = 0});
  table.push_back({.name = "conv_transpose",
                   .summary =
                       "A transposed convolution. Its padding is cut from the result; a named one leaves "
                       "`stride` frames out for each frame in.",
                   .time_rule = "expand",
                   .attributes = with_window_attributes(std::move(attributes)),
                   .build = build_conv_transpose});
}

}  // namespace pl
