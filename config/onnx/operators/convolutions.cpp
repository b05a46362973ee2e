// Convolutions and pools.

#include <algorithm>
#include <cmath>

#include "config/lowering/contraction.h"
#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/positions/along_time.h"
#include "config/lowering/positions/positional.h"
#include "config/lowering/time.h"
#include "config/onnx/operator.h"
#include "config/onnx/operators/indexing.h"
#include "ops/conv/conv.h"
#include "ops/conv/conv_transpose.h"
#include "ops/conv/geometry.h"
#include "ops/conv/pool.h"
#include "ops/shape/rearrange.h"

namespace pl::onnx {
namespace {

/// A tensor [batch, channels, space...] as ops want it: time first, then the other axes, and channels last.
class Sliding {
 public:
  explicit Sliding(const Value& value) : x_(value) {
    require(x_.rank() >= 3, "its input has no axis to slide along");
    if (x_.has_time_on(1))
      refuse_streaming("time lies on its channel axis, and every output needs all the channels");
    along_time_ = x_.time && x_.time->axis >= 2;
    if (along_time_) x_ = with_plain_time(x_);
    if (along_time_) axes_.push_back(x_.time->axis);
    axes_.push_back(0);
    for (Index axis = 2; axis < x_.rank(); ++axis) {
      if (!x_.has_time_on(axis)) axes_.push_back(axis);
    }
    order_ = concatenated(axes_, Shape{1});
    // A batch of one is no axis at all, and where time is not an axis here, the batch stands in for it.
    if (x_.shape[0] == 1 && along_time_) std::erase(axes_, 0);
    if (x_.shape[0] != 1 && !along_time_) axes_.insert(axes_.begin(), 0);
  }

  const Value& input() const { return x_; }
  /// Absent for time.
  std::optional<Index> size(Index spatial) const {
    return x_.has_time_on(spatial + 2) ? std::nullopt : std::optional(x_.shape[spatial + 2]);
  }
  Shape space() const { return permuted(x_.shape, std::span(axes_).subspan(1)); }
  NodeId frames() const {
    return x_.builder->shaped(x_.builder->stored(x_, order_), concatenated(space(), Shape{x_.shape[1]}));
  }

  /// The model's windows, one for each spatial axis, in the ops' order.
  std::vector<Window> arrange(const std::vector<Window>& windows) const {
    std::vector<Window> arranged;
    for (const Index axis : axes_) arranged.push_back(axis == 0 ? Window{} : windows[axis - 2]);
    return arranged;
  }

  /// Likewise the kernel axes of its weights.
  Tensor arrange(const Tensor& weights) const {
    Shape order{0, 1};
    Shape shape{weights.shape()[0], weights.shape()[1]};
    for (const Index axis : axes_) {
      if (axis != 0) order.push_back(axis);
      shape.push_back(axis == 0 ? 1 : weights.shape()[axis]);
    }
    return weights.transposed(order).reshaped(shape);
  }

  /// The op's result as a value. If it slid along time, `length` gives its length from the input's.
  Value result(NodeId node, const std::function<Length(const Length&)>& length) const {
    const Shape frame = x_.builder->graph()[node].type.shape;
    Shape shape = x_.shape;
    for (std::size_t i = 1; i < axes_.size(); ++i) shape[axes_[i]] = frame[i - 1];
    shape[1] = frame.back();
    std::optional<TimeAxis> time = x_.time;
    if (along_time_) time->length = length(time->length);
    return x_.builder->wrap(node, x_.element, shape, time, order_);
  }
  Value result(NodeId node, const Window& time) const {
    return result(node, [&](const Length& length) { return length.through(time); });
  }

 private:
  Value x_;
  bool along_time_;
  /// The input's axis for each of the op's windows.
  Shape axes_;
  Shape order_;
};

Shape per_axis(const Operands& in, std::string_view name, std::size_t count, Index least) {
  Shape values = in.integers(name, Shape(count, least));
  require(values.size() == count && std::all_of(values.begin(), values.end(),
                                                [&](Index n) { return n >= least && n <= INT32_MAX; }),
          "its '" + std::string(name) + "' are out of range, or do not suit its input");
  return values;
}

/// A window and its padding for each spatial axis.
std::vector<std::pair<Window, Padding>> read_windows(const Operands& in, const Shape& kernel) {
  const std::size_t rank = kernel.size();
  require(std::ssize(kernel) == in[0].rank() - 2 && element_count(kernel) > 0,
          "its kernel does not suit its input");
  const Shape strides = per_axis(in, "strides", rank, 1);
  const Shape dilations = per_axis(in, "dilations", rank, 1);
  const std::string automatic = in.text("auto_pad", "NOTSET");
  const Shape pads = automatic == "VALID" ? Shape(2 * rank) : per_axis(in, "pads", 2 * rank, 0);
  const auto mode = automatic == "SAME_UPPER"   ? Padding::Mode::SameUpper
                    : automatic == "SAME_LOWER" ? Padding::Mode::SameLower
                                                : Padding::Mode::Explicit;
  std::vector<std::pair<Window, Padding>> windows;
  for (std::size_t i = 0; i < rank; ++i)
    windows.emplace_back(Window{kernel[i], strides[i], dilations[i]}, Padding{mode, pads[i], pads[i + rank]});
  return windows;
}

std::vector<Window> padded_windows(const Operands& in, const Sliding& sliding, const Shape& kernel) {
  std::vector<Window> windows;
  for (const auto& [window, padding] : read_windows(in, kernel)) {
    std::optional<Index> size = sliding.size(std::ssize(windows));
    const ClipTerms& clip = in.builder.clip();
    if (!size && clip.in_window) size = sliding.input().time->length.frames_at(*clip.fixed_length);
    windows.push_back(with_padding(window, padding, size));
  }
  return windows;
}

Tensor read_bias(const Operands& in, Index channels) {
  return in.has(2) ? in[2].tensor().reshaped({channels}) : Tensor::filled({channels}, 0);
}

Index read_groups(const Operands& in, const Tensor& weights) {
  require(weights.rank() == in[0].rank() && weights.size() > 0 && in.integer("group", 1) >= 1,
          "its weights or groups do not suit its input");
  return in.integer("group", 1);
}

void note_weights(const Operands& in, const Sliding& sliding, NodeId node) {
  in.builder.note_held(node, 0, in[1], [&](const Tensor& weights) { return sliding.arrange(weights); });
  if (in.has(2)) in.builder.note_held(node, 1, in[2]);
}

/// Models bring a mask of valid frames down to a lower rate with a small conv of ones. Its result must stay a
/// formula, or attention could not tell that it hides nothing.
std::optional<Value> conv_of_positions(const Operands& in) {
  constexpr Index kMostWeights = 64;
  const Value& x = in[0];
  const bool is_mask = is_positional(x) && x.rank() == 3 && x.has_time_on(2) && x.size() == 1;
  if (!is_mask || !in[1].is_constant() || in[1].rank() != 3 || in[1].size() != in[1].shape[2] ||
      in[1].size() > kMostWeights)
    return std::nullopt;
  auto [window, padding] = read_windows(in, {in[1].size()}).front();
  if (padding.mode != Padding::Mode::Explicit) return std::nullopt;
  const std::optional<Value> taps = unfold_positions(x, 2, with_padding(window, padding, std::nullopt));
  if (!taps) return std::nullopt;
  const Value sum = squeeze(reduce(Reduction::Sum, *taps * in[1], {3}), {3});
  return in.has(2) ? sum + reshape_frames(in[2], {}, {}) : sum;
}

Results conv(const Operands& in) {
  if (const std::optional<Value> known = conv_of_positions(in)) return *known;
  const Sliding sliding(in[0]);
  const Tensor weights = in[1].tensor();
  const Index groups = read_groups(in, weights);
  const std::vector<Window> axes =
      sliding.arrange(padded_windows(in, sliding, {weights.shape().begin() + 2, weights.shape().end()}));
  const OpPtr op =
      make_conv({sliding.arrange(weights), read_bias(in, weights.shape()[0]), groups, axes, sliding.space()});
  const NodeId node = in.builder.add(op, {sliding.frames()});
  note_weights(in, sliding, node);
  return sliding.result(node, axes[0]);
}

Results conv_transpose(const Operands& in) {
  const Sliding sliding(in[0]);
  const Tensor weights = in[1].tensor();
  const Index groups = read_groups(in, weights);
  const std::size_t rank = weights.rank() - 2;
  const Shape extra = per_axis(in, "output_padding", rank, 0);
  const Shape wanted = in.integers("output_shape");
  std::vector<Window> windows;
  for (auto [window, padding] : read_windows(in, {weights.shape().begin() + 2, weights.shape().end()})) {
    const std::size_t i = windows.size();
    if (wanted.size() >= rank) {
      if (!sliding.size(static_cast<Index>(i)))
        refuse_streaming("its output_shape fixes the length of the clip");
      const Index total = window.stride * (*sliding.size(static_cast<Index>(i)) - 1) + window.extent() +
                          extra[i] - wanted[wanted.size() - rank + i];
      const Index before =
          (std::max<Index>(total, 0) + (padding.mode == Padding::Mode::SameUpper ? 0 : 1)) / 2;
      padding = {Padding::Mode::Explicit, before, total - before};
    }
    windows.push_back(with_transposed_padding(window, padding, extra[i]));
  }
  const std::vector<Window> axes = sliding.arrange(windows);
  const AddNode add = [&](OpPtr op, std::vector<NodeId> inputs) {
    const bool holds_weights = dynamic_cast<const Weighted*>(op.get()) != nullptr;
    const NodeId node = in.builder.add(std::move(op), std::move(inputs));
    if (holds_weights) note_weights(in, sliding, node);
    return node;
  };
  const NodeId result = add_conv_transpose(
      add, sliding.frames(),
      {sliding.arrange(weights), read_bias(in, checked_product(weights.shape()[1], groups)), groups, axes});
  return sliding.result(result, [&time = axes[0]](const Length& length) {
    return (length - 1) * static_cast<double>(time.stride) +
           static_cast<double>(time.extent() - time.pad_before - time.pad_after);
  });
}

bool has_ceil_mode(const Operands& in) {
  return in.flag("ceil_mode") && !in.text("auto_pad", "").starts_with("SAME");
}

std::vector<Window> pool_windows(const Operands& in, const Sliding& sliding) {
  return padded_windows(in, sliding, per_axis(in, "kernel_shape", sliding.input().rank() - 2, 1));
}

Value pool(const Operands& in, const Value& x, PoolParams::Kind kind, bool count_padding) {
  const Sliding sliding(x);
  const std::vector<Window> axes = sliding.arrange(pool_windows(in, sliding));
  const NodeId result =
      in.builder.add(make_pool({kind, axes, has_ceil_mode(in), count_padding}), {sliding.frames()});
  return sliding.result(result, has_ceil_mode(in) ? with_ceil_mode(axes[0]) : axes[0]);
}

/// The taps of each window of a pool, on a new last axis. Padding holds `fill`.
Value pool_taps(const Operands& in, Value x, double fill) {
  const Index rank = x.rank();
  const Sliding sliding(x);
  std::vector<Window> windows = pool_windows(in, sliding);
  if (has_ceil_mode(in)) std::transform(windows.begin(), windows.end(), windows.begin(), with_ceil_mode);
  const std::vector<Window> axes = sliding.arrange(windows);
  windowed_shape(sliding.space(), std::span(axes).subspan(1));  // Refuses a window that does not fit.
  for (Index axis = 2; axis < rank; ++axis) {
    const Window& window = windows[axis - 2];
    x = pad(x, axis, static_cast<double>(window.pad_before), static_cast<double>(window.pad_after),
            PadMode::Constant, in.builder.scalar(fill, x.element));
    x = move_axis(unfold(x, axis, {window.taps, window.stride, window.dilation}), axis + 1, x.rank());
  }
  Shape shape(x.shape.begin(), x.shape.begin() + rank);
  shape.push_back(element_count(x.shape, rank, x.rank()));
  return reshape_frames(x, shape, x.time);
}

Results max_pool(const Operands& in) {
  const Value& x = in[0];
  const Value greatest = pool(in, x, PoolParams::Kind::Max, false);
  if (!in.wants(1)) return greatest;
  if (x.time) refuse_streaming("its indices count through the whole clip");
  Shape order = identity_order(x.rank());
  if (in.flag("storage_order")) std::reverse(order.begin() + 2, order.end());
  const Value numbers =
      in.builder.constant(positions(permuted(x.shape, order)).transposed(order), Element::Integer);
  const Value best = ranking(pool_taps(in, x, -INFINITY), x.rank(), 1, true, false);
  return {greatest, squeeze(take_along_axis(pool_taps(in, numbers, 0), best, x.rank()), {x.rank()})};
}

Results lp_pool(const Operands& in) {
  const auto p = static_cast<double>(in.integer("p", 2));
  const Value taps = pool_taps(in, apply(Binary::Pow, apply(Unary::Kind::Abs, in[0]), p), 0);
  return apply(Binary::Pow, squeeze(reduce(Reduction::Sum, taps, {in[0].rank()}), {in[0].rank()}), 1 / p);
}

}  // namespace

void add_convolutions(OperatorTable& table) {
  table["Conv"] = {kSlidingWindow, conv};
  table["ConvTranspose"] = {"several frames out for each frame in", conv_transpose};
  table["MaxPool"] = {kSlidingWindow, max_pool};
  table["LpPool"] = {kSlidingWindow, lp_pool};
  table["AveragePool"] = {kSlidingWindow, [](const Operands& in) {
                            return pool(in, in[0], PoolParams::Kind::Average, in.flag("count_include_pad"));
                          }};
}

}  // namespace pl::onnx
