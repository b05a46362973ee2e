#pragma once

#include "config/load_options.h"
#include "engine/graph.h"

namespace pl {

/// Adds an input at the rate that its description states, or else at the one in `options`, and returns the
/// node for others to read. With `options.resample`, the input has the options' rate, and that node brings it
/// to the stated one.
NodeId add_graph_input(Graph& graph, const std::string& name, FrameType type, std::optional<double> stated,
                       const LoadOptions& options, bool is_only_input);

}  // namespace pl
