#pragma once

#include "config/lowering/builder.h"

namespace pl::lowering {

/// The reverse of `unfold`. `axis` counts a window's positions, and the axis after it holds its taps. Tap k
/// at position t is added to place t x stride + k x dilation - pad_before of the result, which has `size`
/// places along `axis` and no axis of taps. What falls outside is dropped, and a place that nothing falls on
/// is zero.
Value overlap_add(const Value& x, Index axis, const Window& window, const Length& size);

/// The same along plain time, for taps that follow one another. The result ends on a whole hop.
Value add_runs(const Value& x, Index hop);

/// A frame of `shape` that is zero, but that element n of a frame of `x` is added at row-major position
/// `targets[n]`. A negative target drops the element. The result has no time axis.
Value lay_out(const Value& x, const Shape& targets, const Shape& shape);

/// Whether two of the targets are the same.
bool has_collisions(Shape targets);

}  // namespace pl::lowering
