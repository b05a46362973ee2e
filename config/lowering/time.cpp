#include "config/lowering/time.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "config/lowering/movement.h"
#include "config/lowering/positions/positional.h"
#include "ops/shape/rearrange.h"
#include "ops/time/framing.h"

namespace pl::lowering {
namespace {

/// Broadcasts a shape or a positional tensor along one more time axis.
Value with_time_axis(const Value& x, const TimeAxis& time) {
  const Value zeros = from_formulas(*x.builder, {0}, Shape(x.rank(), 1), {time}, x.element);
  const std::optional<Grid> grid = is_positional(x) ? Grid::of({x, zeros}) : std::nullopt;
  if (!grid) refuse_streaming("it spreads time over more than one axis");
  return grid->map(*x.builder, x.element, [](const std::vector<Formula>& in) { return in[0]; });
}

}  // namespace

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
  const Shape order = parts.order_led_by(axis + 1);
  shape[axis + 1] = 1;
  const Value frames = x.builder->wrap(x.builder->add(make_unframe(run), {x.builder->stored(parts, order)}),
                                       x.element, shape, {}, order);
  shape = x.shape;
  shape[axis] = outer * inner;
  return reshape_frames(frames, shape, TimeAxis{axis, x.time->length * static_cast<double>(run), inner});
}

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
    if (value.pairs) refuse_pairs();
    if (!value.time) continue;
    if (model != nullptr && model->time->axis != value.time->axis)
      refuse_streaming("it relates every frame to every other");
    if (!value.fits_any_framing()) inner = std::gcd(inner, value.time->inner);
    if (model == nullptr || !value.fits_any_framing()) model = &value;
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
    if (inner > 0 && value.fits_any_framing()) continue;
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
  result.order = x.order_led_by(axis + 1);
  return result;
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
    require(x.shape[axis] == 1, "it broadcasts a fixed axis along time");
    if (x.time || x.is_symbolic()) {
      x = with_time_axis(x, {axis, dimensions[i]});
      continue;
    }
    x.time = TimeAxis{axis, dimensions[i]};
    // Joining it to a signal of that length repeats it in every frame. The builder refuses that if it is
    // known only at the end of the clip.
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
