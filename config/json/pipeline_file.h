#pragma once

#include "config/graph_file.h"

namespace pl {

/// Builds the graph that a pipeline file's text describes. Paths in it are relative to `folder`.
GraphFacts read_pipeline(std::string_view text, const std::filesystem::path& folder,
                         const LoadOptions& options, Files& files, Graph& graph,
                         WeightTrace* trace = nullptr);

}  // namespace pl
