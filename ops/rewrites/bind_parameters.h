#pragma once

#include "engine/graph.h"

namespace pl {

/// Gives each signal's op that reads a function of the parameters that function as a signal at its own rate.
/// Throws an Error if the graph cannot be streamed.
Graph bind_parameters(const Graph& graph);

}  // namespace pl
