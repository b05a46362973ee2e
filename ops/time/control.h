#pragma once

#include "engine/graph.h"

namespace pl {

/// A framewise graph of one input and one output, for an input that seldom changes: a stream computes it
/// only then. What a model makes of its conditioning knobs can cost as much as the rest of it.
OpPtr make_control(Graph body);

}  // namespace pl
