#pragma once

#include <filesystem>

#include "config/files.h"
#include "engine/graph.h"
#include "pulse/plan/fingerprint.h"

namespace pl {

struct WeightTrace;

/// What a pipeline file or a bare model says besides its graph.
struct GraphFacts {
  std::optional<Frames> pulse;
  /// As in Plan.
  std::uint64_t identity = 0;
  std::vector<NodeFingerprint> fingerprints;
};

/// Builds the graph in a pipeline file or a bare model. After an Error, `graph` holds what had been built.
/// With a `trace`, the graph also gets a constant for each tensor that can be trained.
GraphFacts read_graph(const std::filesystem::path& path, const LoadOptions& options, Files& files,
                      Graph& graph, WeightTrace* trace = nullptr);

}  // namespace pl
