#include "api/pipeline.h"

#include <map>

#include "api/pulse_choice.h"
#include "config/graph_file.h"
#include "ops/rewrites/bind_parameters.h"
#include "ops/rewrites/rewrites.h"
#include "pulse/plan/program.h"
#include "pulse/plan/pulsify.h"
#include "pulse/plan/timing.h"

namespace pl {
namespace {

/// Names lead from the graph as written to the plan, since a rewrite keeps a name only with its value. A
/// model may use one name twice, and such nodes are then taken in order.
void keep_fingerprints(std::span<const NodeFingerprint> fingerprints, Plan& plan) {
  std::multimap<std::string_view, const std::string*> records;
  for (std::size_t i = 0; i < plan.stages.size(); ++i) {
    const std::string& record = plan.program->stages[i].record;
    if (!record.empty()) records.emplace(plan.stages[i].name, &record);
  }
  for (const auto& [node, fingerprint] : fingerprints) {
    const auto found = records.lower_bound(node);
    if (found == records.end() || found->first != node) continue;
    plan.fingerprints[*found->second] = fingerprint;
    records.erase(found);
  }
}

void name_channels(std::vector<Port>& ports, const std::map<std::string, ChannelFacts>& facts) {
  for (Port& port : ports) {
    const auto found = facts.find(port.name);
    if (found == facts.end()) continue;
    port.labels = found->second.labels;
    port.bin_width = found->second.bin_width;
    if (port.bin_width) port.spectrum_labels = found->second.rows;
  }
}

}  // namespace

Pipeline plan_pipeline(const Graph& graph, std::optional<Frames> pulse, const GraphFacts& facts,
                       const Limits& limits, bool prefers_long_pulse) {
  if (facts.quantize != Quantize::None && graph[graph.inputs().front().node].type.dtype != DType::Float32)
    throw Error("a float64 pipeline cannot be quantized",
                "leave out `quantize`, or make its `dtype` float32");
  Pipeline pipeline{.source = bind_parameters(prune(graph)), .written_ops = facts.written_ops};
  // Refusals come from the graph as written, so that they name the user's own nodes.
  const Timing timing(pipeline.source);
  pipeline.optimised = optimise(pipeline.source, facts.quantize);
  const Frames live_pulse = pulse ? *pulse : default_pulse(pipeline.source, timing);
  pipeline.long_pulse = pulse ? *pulse : long_pulse(pipeline.optimised, live_pulse, limits);
  std::shared_ptr<Plan> plan =
      pulsify(pipeline.optimised, prefers_long_pulse ? pipeline.long_pulse : live_pulse);
  plan->identity = facts.identity;
  name_channels(plan->inputs, facts.inputs);
  name_channels(plan->outputs, facts.outputs);
  plan->limits = limits;
  plan->quantize = facts.quantize;
  keep_fingerprints(facts.fingerprints, *plan);
  pipeline.plan = std::move(plan);
  return pipeline;
}

Pipeline load_pipeline(const std::filesystem::path& path, const LoadOptions& options, Graph& as_read) {
  const LimitScope limits(options.limits);
  GraphFacts facts;
  std::vector<std::filesystem::path> paths;
  {
    // The files' bytes are freed before the weights are packed, so that a load never holds three copies.
    Files files(options);
    facts = read_graph(path, options, files, as_read);
    paths = files.paths();
  }
  Pipeline pipeline = plan_pipeline(as_read, options.pulse ? options.pulse : facts.pulse, facts,
                                    options.limits, options.prefers_long_pulse);
  pipeline.files = std::move(paths);
  return pipeline;
}

Pipeline load_pipeline(const std::filesystem::path& path, const LoadOptions& options) {
  Graph as_read;
  return at_place(path.string(), [&] { return load_pipeline(path, options, as_read); });
}

}  // namespace pl
