#include "config/lowering/indexing/overlap_add.h"

#include <algorithm>
#include <cmath>

#include "config/lowering/movement.h"
#include "config/lowering/time.h"
#include "engine/limits.h"
#include "ops/shape/indexing.h"
#include "ops/time/overlap_add.h"

namespace pl::lowering {
namespace {

Shape without_axis(Shape shape, Index axis) {
  shape.erase(shape.begin() + axis);
  return shape;
}

/// Within each frame, along an axis that does not hold time.
Value add_windows(const Value& x, Index axis, const Window& window, Index size) {
  Shape shape = without_axis(x.shape, axis + 1);
  shape[axis] = size;
  const Index inside = element_count(shape, axis + 1, std::ssize(shape));
  Shape targets;
  Shape at(x.rank());
  spend_work(static_cast<double>(x.size()) * cost::kDivision);
  for (Index n = 0; n < x.size(); ++n, next_position(at, x.shape)) {
    const Index place = window.start(at[axis]) + at[axis + 1] * window.dilation;
    const Index outside = n / (inside * x.shape[axis] * x.shape[axis + 1]);
    targets.push_back(place < 0 || place >= size ? -1 : (outside * size + place) * inside + n % inside);
  }
  Value result = lay_out(x, targets, shape);
  result.time = x.time;
  if (x.time && x.time->axis > axis) --result.time->axis;
  return result;
}

/// `x` after `before` frames of zeros, and then cut or padded with zeros to `size`. The pad states its
/// length, which then holds even for a clip so short that `x` is empty.
Value fitted(const Value& x, Frames before, const Length& size) {
  const Length missing = size - x.time->length - static_cast<double>(before);
  if (std::abs(missing.slope()) > 1e-9 || !size.is_monotone())
    refuse_streaming("it spreads frames over a length that does not keep pace with theirs");
  require(std::max(std::abs(missing.range().second), std::abs(static_cast<double>(before))) < INT32_MAX,
          "a position along time is out of range");
  const Value kept =
      slice(x, x.time->axis, static_cast<double>(std::max<Frames>(-before, 0)), x.time->length);
  return along_time(kept,
                    make_pad({.before = std::max<Frames>(before, 0),
                              .after = std::max<Frames>(std::llround(missing.range().second), 1),
                              .length = x.builder->in_pipeline(size)}),
                    size);
}

}  // namespace

Value add_runs(const Value& x, Index hop) {
  Builder& builder = *x.builder;
  const Index axis = x.time->axis;
  const Index taps = x.shape[axis + 1];
  Shape shape = without_axis(x.shape, axis + 1);
  if (taps <= hop) {
    const Value runs =
        pad(x, axis + 1, 0, static_cast<double>(hop - taps), PadMode::Constant, builder.scalar(0, x.element));
    shape[axis] = hop;
    return with_plain_time(reshape_frames(runs, shape, TimeAxis{axis, x.time->length, hop}));
  }
  const Value taps_last = move_axis(x, axis + 1, x.rank() - 1);
  const Length hops = x.time->length + static_cast<double>(ceil_div(taps, hop) - 1);
  return builder.wrap(builder.add(make_overlap_sum(taps, hop), {builder.stored(taps_last)}), x.element, shape,
                      TimeAxis{axis, hops * static_cast<double>(hop)});
}

Value overlap_add(const Value& value, Index axis, const Window& window, const Length& size) {
  if (!value.has_time_on(axis)) return add_windows(value, axis, window, fixed_size(size));
  Value x = with_plain_time(value);
  if (window.dilation > 1)
    x = add_windows(unsqueeze(x, {axis + 2}), axis + 1, {.stride = window.dilation}, window.extent());
  Value sum = add_runs(x, window.stride);
  const bool fits = window.pad_before == 0 && window.extent() <= window.stride && sum.time->length == size;
  return fits ? sum : fitted(sum, -window.pad_before, size);
}

bool has_collisions(Shape targets) {
  std::erase_if(targets, [](Index target) { return target < 0; });
  std::sort(targets.begin(), targets.end());
  return std::adjacent_find(targets.begin(), targets.end()) != targets.end();
}

Value lay_out(const Value& x, const Shape& targets, const Shape& shape) {
  Builder& builder = *x.builder;
  check_tensor_size(shape, 1);
  const Value zero = builder.scalar(0, x.element);
  if (!has_collisions(targets)) {
    return rearrange({x.framewise(), zero}, {}, [&](const std::vector<Tensor>& in) {
      Tensor sources = in[1].broadcast_to(shape).copy();
      for (Index n = 0; n < x.size(); ++n) {
        if (targets[n] >= 0) sources.set(targets[n], in[0].at(n));
      }
      return sources;
    });
  }
  // What is dropped goes to one more place, at the end.
  const Index size = element_count(shape);
  CountedVector<double> places;
  for (const Index target : targets) places.push_back(static_cast<double>(target < 0 ? size : target));
  const NodeId sums = builder.add(
      make_scatter(size + 1, x.size(), Binary::Add),
      {builder.stored(expand(zero, {size + 1})),
       builder.stored(builder.constant(Tensor(x.shape, places), Element::Integer)), builder.stored(x)});
  return reshape_frames(part(builder.wrap(sums, x.element, {size + 1}), 0, 0, size), shape, {});
}

}  // namespace pl::lowering
