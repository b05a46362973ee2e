#pragma once

#include "pulse/plan/streamable.h"

namespace pl {

/// Cumulative sums along one axis of frames of `shape`.
OpPtr make_prefix_sum(const Shape& shape, Index axis);

}  // namespace pl
