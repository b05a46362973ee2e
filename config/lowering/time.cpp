#include "config/lowering/time.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "config/lowering/movement.h"
#include "ops/shape/rearrange.h"
#include "ops/time/framing.h"

namespace pl::lowering {
namespace {

/// The layout of `x`, with `axis` moved to the front.
Shape leading(const Value& x, Index axis) {
  Shape order = x.order;
  std::stable_partition(order.begin(), order.end(), [&](Index other) { return other == axis; });
  return order;
}

/// Deals the outermost `run` parts of the time axis's inner factor out as frames of their own.
Value split_frames(const Value& value, Index run) {
  if (run == 1) return value;
  const Value x = value.builder->signal(value);
  const Index axis = x.time->axis;
  const Index outer = x.shape[axis] / x.time->inner;
  const Index inner = x.time->inner / run;
  Shape shape = x.shape;
  shape[axis] = inner;
  shape.insert(shape.begin() + axis, {outer, run});
  const Value parts = reshape_frames(x, shape, {});
  const Shape order = leading(parts, axis + 1);
  shape[axis + 1] = 1;
  const Value frames = x.builder->wrap(x.builder->add(make_unframe(run), {x.builder->stored(parts, order)}),
                                       x.element, shape, {}, order);
  shape = x.shape;
  shape[axis] = outer * inner;
  return reshape_frames(frames, shape, TimeAxis{axis, x.time->length * static_cast<double>(run), inner});
}

/// A constant that a fixed-length model spelt out along time, as its one frame.
Value without_repeats(const Value& x, Index axis) {
  if (x.builder->clip().fixed_length && x.is_constant() && x.shape[axis] > 0) {
    Value first = part(x, axis, 0, 1);
    if (first.tensor().broadcast_to(x.shape).to_vector() == x.tensor().to_vector()) return first;
  }
  refuse_streaming(fmt::format("it combines the signal with a tensor of {} whose axis {} lies along time",
                               to_string(x.shape), axis));
}

Index fixed_size(const Length& length) {
  if (!length.constant()) refuse_streaming("it spreads time over more than one axis");
  require(*length.constant() >= 0 && *length.constant() < 0x1p48, "a size is out of range");
  return std::llround(*length.constant());
}

/// The axis that time goes to when a fixed-length model reshapes by constants: where its factor begins.
Index find_time_in_constants(const Value& x, Lengths& dimensions, std::optional<Index> unknown, Index before,
                             Index after) {
  const ClipTerms& clip = x.builder->clip();
  const Frames frames = x.time->length.frames_at(*clip.fixed_length);
  Shape target;
  for (const Length& dimension : dimensions) target.push_back(fixed_size(dimension));
  if (unknown) target[*unknown] = before * frames * after / std::max<Index>(element_count(target), 1);
  require(element_count(target) == before * frames * after && frames > 0,
          "its new shape has another number of elements");
  for (Index axis = std::ssize(target) - 1; axis >= 0; --axis) {
    const Index inside = element_count(target, axis + 1, std::ssize(target));
    if (before % element_count(target, 0, axis) != 0 || (frames == 1 && after % inside != 0)) continue;
    if (after % inside != 0 && !clip.in_window && unknown != axis) break;
    dimensions.assign(target.begin(), target.end());
    return axis;
  }
  refuse_streaming("it reshapes time in a way that only suits the model's fixed length");
}

}  // namespace

Value with_plain_time(const Value& x) {
  const Value frames = split_frames(x.builder->signal(x), x.time->inner);
  if (frames.shape[frames.time->axis] != 1)
    refuse_streaming("it works along an axis that holds several whole signals end to end");
  return frames;
}

std::optional<TimeAxis> align_time(std::vector<Value>& values) {
  const Value* model = nullptr;
  Index inner = 0;
  for (const Value& value : values) {
    if (!value.time) continue;
    if (model != nullptr && model->time->axis != value.time->axis)
      refuse_streaming("it relates every frame to every other");
    // A constant along time fits any framing.
    const bool is_uniform = value.has_constant_node() && !value.slope && value.shape[value.time->axis] == 1;
    if (!is_uniform) inner = std::gcd(inner, value.time->inner);
    if (model == nullptr || !is_uniform) model = &value;
  }
  if (model == nullptr) return std::nullopt;
  const Index axis = model->time->axis;
  std::optional<TimeAxis> time;
  Index size = 0;
  for (Value& value : values) {
    if (!value.time) {
      if (value.shape[axis] != 1) value = without_repeats(value, axis);
      continue;
    }
    if (inner > 0 && value.has_constant_node() && !value.slope && value.shape[axis] == 1) continue;
    value = split_frames(value, value.time->inner / std::max<Index>(inner, 1));
    if (time && value.shape[axis] != size)
      refuse_streaming("its inputs fold time into their axes in different ways");
    size = value.shape[axis];
    time =
        TimeAxis{axis, time ? min(time->length, value.time->length) : value.time->length, value.time->inner};
  }
  return time;
}

Value along_time(const Value& x, OpPtr op, Length length) {
  Builder& builder = *x.builder;
  return builder.wrap(builder.add(std::move(op), {builder.stored(x, x.order)}), x.element, x.shape,
                      TimeAxis{x.time->axis, std::move(length)}, x.order);
}

Value unfold(const Value& value, Index axis, const Window& window) {
  Builder& builder = *value.builder;
  if (!value.has_time_on(axis)) {
    const Value padded =
        pad(value, axis, static_cast<double>(window.pad_before), static_cast<double>(window.pad_after),
            PadMode::Constant, builder.scalar(0, value.element));
    const Shape grid{window.length(value.shape[axis]), window.taps};
    CountedVector<Index> indices;
    indices.reserve(element_count(grid));
    for_each_offset(grid, {window.stride, window.dilation}, [&](Index index) { indices.push_back(index); });
    Value result = unsqueeze(take(padded, axis, indices), {axis + 1});
    Shape shape = result.shape;
    std::copy(grid.begin(), grid.end(), shape.begin() + axis);
    return reshape_frames(result, shape, result.time);
  }
  const Value x = unsqueeze(with_plain_time(value), {axis + 1});
  Value result = along_time(x, make_frame(window), x.time->length.through(window));
  result.shape[axis + 1] = window.taps;
  result.order = leading(x, axis + 1);
  return result;
}

Value reshape(const Value& x, Lengths dimensions, std::optional<Index> unknown) {
  const auto grows = std::find_if(dimensions.begin(), dimensions.end(),
                                  [](const Length& length) { return !length.constant(); });
  if (unknown) dimensions[*unknown] = 1;
  if (!x.time) {
    Shape shape;
    for (const Length& dimension : dimensions) shape.push_back(fixed_size(dimension));
    if (unknown) shape[*unknown] = x.size() / std::max<Index>(element_count(shape), 1);
    return reshape_frames(x, shape, {});
  }

  // The elements are [before, time, after].
  const Index after = x.time->inner * element_count(x.shape, x.time->axis + 1, x.rank());
  require(x.size() > 0, "it reshapes an empty signal");
  const Index before = x.size() / after;
  Index axis = unknown.value_or(0);
  std::optional<Length> stated;
  if (grows != dimensions.end()) {
    axis = grows - dimensions.begin();
    stated = *grows;
    require(stated->slope() > 0, "a size does not grow with the clip");
  } else if (x.builder->clip().fixed_length) {
    axis = find_time_in_constants(x, dimensions, unknown, before, after);
  } else if (!unknown) {
    refuse_streaming("it reshapes the signal to a fixed size");
  }
  dimensions[axis] = 1;
  Shape shape;
  for (const Length& dimension : dimensions) shape.push_back(fixed_size(dimension));
  require(element_count(shape) > 0, "it reshapes a signal to nothing");
  if (stated && unknown) {
    shape[*unknown] = std::llround(x.time->length.slope() * static_cast<double>(x.size()) / stated->slope() /
                                   static_cast<double>(element_count(shape)));
  }
  const Index outside = element_count(shape, 0, axis);
  const Index inside = element_count(shape, axis + 1, std::ssize(shape));
  if (outside == 0 || inside == 0 || before % outside != 0)
    refuse_streaming("it cuts the clip into a fixed number of pieces");

  Value frames = x;
  if (after % inside != 0) {
    const Index unit = std::gcd(after, inside);
    frames =
        split_frames(reshape_frames(x, {before, after}, TimeAxis{1, x.time->length, after}), after / unit);
    frames = reshape_frames(frames, {before, 1, unit}, TimeAxis{1, frames.time->length});
    frames = unfold(frames, 1, {.taps = inside / unit, .stride = inside / unit});
  }
  const Index inner = std::max<Index>(after % inside == 0 ? after / inside : 1, 1);
  shape[axis] = before / outside * inner;
  const Length& length = frames.time->length;
  require(
      !stated || std::abs(stated->slope() / (length.slope() * static_cast<double>(shape[axis])) - 1) < 1e-9,
      "its new shape has another number of elements");
  return reshape_frames(frames, shape, TimeAxis{axis, length, inner});
}

Value expand_to(const Value& value, const Lengths& dimensions) {
  Value x = with_rank(value, std::ssize(dimensions));
  Shape shape = x.shape;
  for (Index i = 0; i < std::ssize(dimensions); ++i) {
    const Index axis = x.rank() - std::ssize(dimensions) + i;
    if (x.has_time_on(axis)) continue;
    if (dimensions[i].constant()) {
      shape[axis] = fixed_size(dimensions[i]);
      continue;
    }
    if (x.time) refuse_streaming("it spreads time over more than one axis");
    require(x.shape[axis] == 1 && !x.is_symbolic(), "it broadcasts a fixed axis along time");
    x.time = TimeAxis{axis, dimensions[i]};
    // What is not a constant would have to last the whole clip, and so must be known from its start.
    if (!x.has_constant_node()) {
      Value carrier = x.builder->constant(Tensor::filled(Shape(x.rank(), 1), 0), x.element);
      carrier.time = x.time;
      x = rearrange({x, x.builder->signal(carrier)}, x.time,
                    [](const std::vector<Tensor>& in) { return in[0]; });
    }
  }
  return expand(x, shape);
}

}  // namespace pl::lowering
