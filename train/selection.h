#pragma once

#include "engine/weight_trace.h"
#include "train/options.h"

namespace pl {

/// Those of `tensors` that `train` and `freeze` leave to be trained. A pattern is a name, in which * stands
/// for any text, and also covers the names that go on from it with a '.' or a '/'. Throws an Error if one
/// matches nothing, or if nothing is left.
std::vector<NamedWeights> select_weights(const std::vector<NamedWeights>& tensors, const FitOptions& options);

}  // namespace pl
