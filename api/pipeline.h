#pragma once

#include <filesystem>
#include <memory>

#include "config/graph_facts.h"
#include "config/load_options.h"
#include "engine/graph.h"
#include "pulse/plan/plan.h"

namespace pl {

/// A pipeline, loaded and ready to stream. Its inputs and outputs all have one precision.
struct Pipeline {
  /// The graph as written, less what no requested output needs, with its live parameters as signals.
  Graph source;
  /// The graph after rewriting, which the plan runs.
  Graph optimised;
  std::shared_ptr<const Plan> plan;
  /// All that was read, the pipeline's own file first. As LoadOptions::files, these load it without a disk.
  std::vector<std::filesystem::path> files;
  /// As in GraphFacts.
  std::map<std::string, std::string> written_ops;
  /// The pulse for a signal that is all there, such as a file. It is the stated one, if there is one.
  Frames long_pulse = 0;
};

/// Loads a `.json` pipeline, or a bare `.onnx` or `.nam`. Throws an Error that begins with the path. To load
/// from memory, give the bytes of `path` in `options.files`.
Pipeline load_pipeline(const std::filesystem::path& path, const LoadOptions& options = {});

/// The same, without the path in an Error. After one, `as_read` holds what had been built.
Pipeline load_pipeline(const std::filesystem::path& path, const LoadOptions& options, Graph& as_read);

/// Rewrites and pulsifies a graph. Without a `pulse`, it chooses one.
Pipeline plan_pipeline(const Graph& graph, std::optional<Frames> pulse, const GraphFacts& facts = {},
                       const Limits& limits = {}, bool prefers_long_pulse = false);

}  // namespace pl
