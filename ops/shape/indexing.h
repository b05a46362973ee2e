#pragma once

#include <optional>

#include "ops/kernels/functions.h"
#include "pulse/plan/streamable.h"

// Choosing elements by values that are known only while streaming. Indices are float64 and count the
// elements of a frame in row-major order. They have been through `make_index_check`, but so that no
// read can stray, one that is out of range stands for the nearest end.

namespace pl {

/// Inputs: data, indices. The result has the indices' shape.
OpPtr make_lookup(Index data_size, Shape shape);

/// Inputs: data, indices, updates. Each update replaces the element at its index, or is combined with it.
OpPtr make_scatter(Index data_size, Index updates, std::optional<Binary> combine);

/// Inputs: condition, if true, if false, all of one shape.
OpPtr make_where(Index size);

/// The positions along the last axis of the `count` largest or smallest elements, best first, as float64.
/// Of equal elements the first is better, unless `prefer_last`.
OpPtr make_ranking(const FrameType& input, Index count, bool largest, bool prefer_last);

}  // namespace pl
