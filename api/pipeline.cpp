#include "api/pipeline.h"

#include "config/graph_file.h"
#include "ops/rewrites/rewrites.h"
#include "pulse/pulsify.h"
#include "pulse/timing.h"

namespace pl {

Pipeline plan_pipeline(const Graph& graph, Frames pulse) {
  Pipeline pipeline{.source = prune(graph)};
  // Refusals come from the graph as written, so that they name the user's own nodes.
  const Timing streamable(pipeline.source);
  pipeline.optimised = optimise(pipeline.source);
  pipeline.plan = pulsify(pipeline.optimised, pulse);
  return pipeline;
}

Pipeline load_pipeline(const std::filesystem::path& path, const LoadOptions& options) {
  return at_place(path.string(), [&] {
    Graph graph;
    const Frames pulse = read_graph(path, options, graph);
    return plan_pipeline(graph, pulse);
  });
}

}  // namespace pl
