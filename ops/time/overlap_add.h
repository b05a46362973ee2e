#pragma once

#include <vector>

#include "pulse/plan/streamable.h"

namespace pl {

/// Frames [channels..., size] are weighted by `window`, laid `hop` apart and summed, and each sum is divided
/// by that of the squared weights in it. The result has frames [channels...], and ends on a whole hop.
OpPtr make_overlap_add(std::vector<double> window, Frames hop);

/// The same with no weights and no division: the plain sum of frames [channels..., size].
OpPtr make_overlap_sum(Index size, Frames hop);

}  // namespace pl
