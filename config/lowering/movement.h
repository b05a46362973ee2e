#pragma once

#include <functional>

#include "config/lowering/builder.h"

// Moving elements within a frame. Nothing here moves one from frame to frame; time.h does that.

namespace pl::lowering {

/// Does to the inputs' frames what `move` does to tensors of the same shapes. The result has `time`.
Value rearrange(std::vector<Value> inputs, std::optional<TimeAxis> time,
                const std::function<Tensor(const std::vector<Tensor>&)>& move);

/// Axis i of the result is axis `order[i]` of `x`.
Value transpose(const Value& x, const Shape& order);
Value move_axis(const Value& x, Index from, Index to);

/// The same elements, in row-major order, as frames of another shape.
Value reshape_frames(const Value& x, const Shape& shape, std::optional<TimeAxis> time);
/// Adds axes of size 1, at these positions in the result.
Value unsqueeze(const Value& x, const Shape& axes);
Value squeeze(const Value& x, const Shape& axes);
/// Adds leading axes of size 1, as broadcasting does.
Value with_rank(const Value& x, Index rank);
/// Broadcasts frames to `shape`.
Value expand(const Value& x, const Shape& shape);

/// The positions `indices` along an axis that does not hold time.
Value take(const Value& x, Index axis, std::span<const Index> indices);
/// Positions [begin, end) of such an axis.
Value part(const Value& x, Index axis, Index begin, Index end);

}  // namespace pl::lowering
