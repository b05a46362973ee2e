#pragma once

#include <filesystem>

#include "config/load_options.h"
#include "engine/graph.h"

namespace pl {

/// Builds the graph that a pipeline file's text describes, and returns its pulse if it states one. Paths
/// are relative to `folder`. After an Error, `graph` holds what had been built.
std::optional<Frames> read_pipeline(std::string_view text, const std::filesystem::path& folder,
                                    const LoadOptions& options, Graph& graph);

}  // namespace pl
