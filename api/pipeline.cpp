#include "api/pipeline.h"

#include "config/graph_file.h"
#include "ops/rewrites/bind_parameters.h"
#include "ops/rewrites/rewrites.h"
#include "pulse/pulsify.h"
#include "pulse/timing.h"

namespace pl {

Pipeline plan_pipeline(const Graph& graph, Frames pulse, std::uint64_t identity, const Limits& limits) {
  Pipeline pipeline{.source = bind_parameters(prune(graph))};
  // Refusals come from the graph as written, so that they name the user's own nodes.
  const Timing streamable(pipeline.source);
  pipeline.optimised = optimise(pipeline.source);
  std::shared_ptr<Plan> plan = pulsify(pipeline.optimised, pulse);
  plan->identity = identity;
  plan->limits = limits;
  pipeline.plan = std::move(plan);
  return pipeline;
}

Pipeline load_pipeline(const std::filesystem::path& path, const LoadOptions& options, Graph& as_read) {
  constexpr Frames kDefaultPulse = 64;
  const LimitScope limits(options.limits);
  Files files(options);
  const GraphFacts facts = read_graph(path, options, files, as_read);
  Pipeline pipeline = plan_pipeline(as_read, options.pulse.value_or(facts.pulse.value_or(kDefaultPulse)),
                                    facts.identity, options.limits);
  pipeline.files = files.paths();
  return pipeline;
}

Pipeline load_pipeline(const std::filesystem::path& path, const LoadOptions& options) {
  Graph as_read;
  return at_place(path.string(), [&] { return load_pipeline(path, options, as_read); });
}

}  // namespace pl
