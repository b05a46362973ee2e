#pragma once

#include <filesystem>
#include <memory>

#include "config/load_options.h"
#include "engine/graph.h"
#include "pulse/plan.h"

namespace pl {

/// A pipeline, loaded and ready to stream. Its inputs and outputs all have one precision.
struct Pipeline {
  /// The graph as written, less what no requested output needs.
  Graph source;
  /// The graph after rewriting, which the plan runs.
  Graph optimised;
  std::shared_ptr<const Plan> plan;
};

/// Loads a `.json` pipeline, or a bare `.onnx` or `.nam`. Throws an Error that begins with the path.
Pipeline load_pipeline(const std::filesystem::path& path, const LoadOptions& options = {});

/// Rewrites and pulsifies a graph.
Pipeline plan_pipeline(const Graph& graph, Frames pulse);

}  // namespace pl
