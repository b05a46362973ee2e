// Following time through a reshape.
//
// A model reshapes whole tensors, but a stream has only one frame at a time. So the importer must find which
// new axis holds time, and whether the old frames are still frames. A reshape keeps the row-major order, in
// which any signal is three nested loops:
//
//     [before, time, after]       `before` x `after` elements make a frame
//
// The new shape is also three, around the axis that grows with the clip:
//
//     [outside, that axis, inside]
//
// Two invariants make the result a stream:
//
//  - `outside` divides `before`. Otherwise a fixed axis would cut the clip into pieces, such as its two
//    halves, whose ends are not known until the clip is over. The quotient stays on the time axis, as its
//    outer factor.
//  - `inside` divides `after`, and the quotient is the time axis's inner factor. Where it does not, frames
//    are first regrouped until it does, which is the only case that costs anything while streaming.
//
// Take [2, T, 6], so that before = 2 and after = 6:
//
//     new shape       outside  inside   result
//     [2, T, 2, 3]    2        6        the same frames
//     [2T, 6]         1        6        the same frames; axis 0 is 2 x time, as in a folded batch
//     [2, 3T, 2]      2        2        the same frames; axis 1 is time x 3
//     [2, 3T/2, 4]    2        4        each frame is split into 3 of gcd(6, 4) = 2, and those are joined
//                                       in pairs: 3 frames come out for every 2 that go in
//     [4, T/2, 6]     4        6        refused

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "config/lowering/attention/pairs.h"
#include "config/lowering/movement.h"
#include "config/lowering/time.h"

namespace pl::lowering {
namespace {

/// The elements of a frame that lie outside time and inside it, in row-major order.
struct AroundTime {
  Index before;
  Index after;
};

AroundTime around_time(const Value& x) {
  require(x.size() > 0, "it reshapes an empty signal");
  const Index after = x.elements_after_time();
  return {x.size() / after, after};
}

/// A new shape, with 1 on the axis that time goes to.
struct Target {
  Shape shape;
  Index axis;
  /// That axis's size, if the model states it in terms of the clip's length.
  std::optional<Length> stated;
};

Shape fixed_sizes(const Lengths& dimensions) {
  Shape shape;
  for (const Length& dimension : dimensions) shape.push_back(fixed_size(dimension));
  return shape;
}

/// The shape for `count` elements. Any `unknown` axis has the size 1 in `dimensions`.
Shape fixed_shape(const Lengths& dimensions, std::optional<Index> unknown, Index count) {
  Shape shape = fixed_sizes(dimensions);
  if (unknown) shape[*unknown] = count / std::max<Index>(element_count(shape), 1);
  return shape;
}

/// The model computed the size of `axis` from the clip's length.
Target target_by_length(const Value& x, Lengths dimensions, std::optional<Index> unknown, Index axis) {
  const Length stated = std::exchange(dimensions[axis], 1);
  require(stated.slope() > 0, "a size does not grow with the clip");
  Shape shape = fixed_sizes(dimensions);
  if (unknown && element_count(shape) > 0) {
    const double elements_a_step = x.time->length.slope() * static_cast<double>(x.size()) / stated.slope();
    shape[*unknown] = std::llround(elements_a_step / static_cast<double>(element_count(shape)));
  }
  return {shape, axis, stated};
}

/// A model exported for one length states every size as a number. Time goes to the last axis that begins no
/// later than time does, in row-major order.
Target target_by_numbers(const Value& x, const Lengths& dimensions, std::optional<Index> unknown) {
  const auto [before, after] = around_time(x);
  const ClipTerms& clip = x.builder->clip();
  const Frames frames = x.time->length.frames_at(*clip.fixed_length);
  Shape shape = fixed_shape(dimensions, unknown, before * frames * after);
  require(element_count(shape) == before * frames * after && frames > 0,
          "its new shape has another number of elements");
  for (Index axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    const bool keeps_frames = after % element_count(shape, axis + 1, std::ssize(shape)) == 0;
    if (before % element_count(shape, 0, axis) != 0 || (frames == 1 && !keeps_frames)) continue;
    // In [10, 10] from 100 frames, either number could be the one that follows the length.
    if (!keeps_frames && !clip.in_window && unknown != axis) break;
    shape[axis] = 1;
    return {shape, axis};
  }
  refuse_streaming("it reshapes time in a way that only suits the model's fixed length");
}

Target find_target(const Value& x, const Lengths& dimensions, std::optional<Index> unknown) {
  const auto grows = std::find_if(dimensions.begin(), dimensions.end(),
                                  [](const Length& length) { return !length.constant(); });
  if (grows != dimensions.end()) return target_by_length(x, dimensions, unknown, grows - dimensions.begin());
  if (x.builder->clip().fixed_length) return target_by_numbers(x, dimensions, unknown);
  if (!unknown) refuse_streaming("it reshapes the signal to a fixed size");
  return {fixed_sizes(dimensions), *unknown};
}

/// The same elements, in frames that have `inside` of them after time.
Value regroup(const Value& x, Index inside) {
  const auto [before, after] = around_time(x);
  const Index unit = std::gcd(after, inside);
  const Value flat = reshape_frames(x, {before, after}, TimeAxis{1, x.time->length, after});
  const Value split = split_frames(flat, after / unit);
  const Value units = reshape_frames(split, {before, 1, unit}, TimeAxis{1, split.time->length});
  return unfold(units, 1, {.taps = inside / unit, .stride = inside / unit});
}

}  // namespace

Value reshape(const Value& x, Lengths dimensions, std::optional<Index> unknown) {
  if (x.pairs) return reshape_pairs(x, std::move(dimensions), unknown);
  if (unknown) dimensions[*unknown] = 1;
  if (!x.time) return reshape_frames(x, fixed_shape(dimensions, unknown, x.size()), {});

  const auto [before, after] = around_time(x);
  auto [shape, axis, stated] = find_target(x, dimensions, unknown);
  require(element_count(shape) > 0, "it reshapes a signal to nothing");
  const Index outside = element_count(shape, 0, axis);
  const Index inside = element_count(shape, axis + 1, std::ssize(shape));
  if (before % outside != 0) refuse_streaming("it cuts the clip into a fixed number of pieces");

  const bool keeps_frames = after % inside == 0;
  const Value frames = keeps_frames ? x : regroup(x, inside);
  const TimeAxis time{axis, frames.time->length, keeps_frames ? after / inside : 1};
  shape[axis] = before / outside * time.inner;
  const double growth = time.length.slope() * static_cast<double>(shape[axis]);
  require(!stated || std::abs(stated->slope() / growth - 1) < 1e-9,
          "its new shape has another number of elements");
  return reshape_frames(frames, shape, time);
}

}  // namespace pl::lowering
