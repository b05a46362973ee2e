#pragma once

#include <filesystem>

#include "config/files.h"
#include "config/graph_facts.h"
#include "engine/graph.h"

namespace pl {

struct WeightTrace;

/// Builds the graph in a pipeline file or a bare model. After an Error, `graph` holds what had been built.
/// With a `trace`, the graph also gets a constant for each tensor that can be trained.
GraphFacts read_graph(const std::filesystem::path& path, const LoadOptions& options, Files& files,
                      Graph& graph, WeightTrace* trace = nullptr);

}  // namespace pl
