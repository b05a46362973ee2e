#pragma once

#include <filesystem>

#include "config/load_options.h"
#include "engine/graph.h"

namespace pl {

/// Builds the graph in a pipeline file or a bare model, and returns the pulse to plan it for. After an
/// Error, `graph` holds what had been built.
Frames read_graph(const std::filesystem::path& path, const LoadOptions& options, Graph& graph);

}  // namespace pl
