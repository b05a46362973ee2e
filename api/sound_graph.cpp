#include "api/sound_graph.h"

#include <algorithm>
#include <cmath>

#include "api/pipeline.h"
#include "config/graph_file.h"
#include "ops/filters/resample.h"
#include "ops/shape/rearrange.h"
#include "pulse/plan/timing.h"

namespace pl {
namespace {

NodeId at_rate(Graph& graph, NodeId node, const std::string& name, double from, double to) {
  if (Ratio::nearest(from / to) == Ratio{}) return node;
  return graph.add(name + "/resampled", make_resample(from, to), {node});
}

NodeId side_by_side(Graph& graph, const std::string& name, const std::vector<NodeId>& parts) {
  if (parts.size() == 1) return parts.front();
  Index channels = 0;
  for (const NodeId part : parts) channels += graph[part].type.size();
  return graph.add(name + "/joined", make_remap(positions({channels})), parts);
}

Graph with_host_rate(const Graph& old, Index played, double rate) {
  Graph graph;
  std::vector<NodeId> moved(old.size());
  for (const GraphParameter& parameter : old.parameters()) graph.add_parameter(parameter);
  for (const GraphInput& input : old.inputs()) {
    const NodeId node = graph.add_input(input.name, old[input.node].type, rate);
    moved[input.node] = at_rate(graph, node, input.name, rate, input.rate.value_or(rate));
  }
  for (NodeId id = 0; id < old.size(); ++id) {
    Node node = old[id];
    if (node.constant) moved[id] = graph.add_constant(node.name, *node.constant);
    if (!node.op) continue;
    for (NodeId& input : node.inputs) input = moved[input];
    moved[id] = graph.add(node.name, node.op, node.inputs);
  }

  const std::span<const GraphOutput> outputs = old.outputs();
  if (played > 0) {
    const Timing timing(old);
    std::vector<NodeId> parts;
    for (const GraphOutput& output : outputs.first(played)) {
      const double from = timing.rate(output.node).value_or(rate);
      parts.push_back(at_rate(graph, moved[output.node], output.name + "/played", from, rate));
    }
    graph.add_output(outputs.front().name, side_by_side(graph, outputs.front().name, parts));
  }
  for (const GraphOutput& output : outputs.subspan(played)) graph.add_output(output.name, moved[output.node]);
  return graph;
}

}  // namespace

Index SoundGraph::input_channels() const {
  Index channels = 0;
  for (const GraphInput& input : graph.inputs()) channels += graph[input.node].type.size();
  return channels;
}

SoundGraph read_sound_graph(const std::filesystem::path& path, LoadOptions options, double host_rate,
                            std::vector<std::filesystem::path>& files_read) {
  options.rates.emplace("", host_rate);
  options.resample = false;
  const LimitScope limits(options.limits);
  Files files(options);
  SoundGraph sound{.limits = options.limits};
  GraphFacts facts;
  try {
    facts = read_graph(path, options, files, sound.graph);
  } catch (const Error&) {
    files_read = files.paths();
    throw;
  }
  files_read = files.paths();
  sound.facts = {.quantize = facts.quantize,
                 .fingerprints = std::move(facts.fingerprints),
                 .inputs = std::move(facts.inputs),
                 .outputs = std::move(facts.outputs)};
  sound.pulse = options.pulse ? options.pulse : facts.pulse;
  return sound;
}

bool is_sound(const Graph& graph, const Timing& timing, NodeId node) {
  return !gives_events(graph[node]) && timing.clock_of(node) != kNoClock &&
         timing.rate(node).value_or(0) >= kLowestSoundRate &&
         without_unit_axes(graph[node].type.shape).size() <= 1;
}

std::shared_ptr<const Plan> plan_for_host(const SoundGraph& sound, Index played, double host_rate,
                                          std::optional<Frames> pulse) {
  const LimitScope limits(sound.limits);
  GraphFacts facts = sound.facts;
  if (played > 1) facts.outputs.erase(sound.graph.outputs().front().name);
  return plan_pipeline(with_host_rate(sound.graph, played, host_rate), pulse, facts, sound.limits).plan;
}

void silence_non_finite(std::span<float> samples) noexcept {
  const auto is_not_finite = [](float sample) { return !std::isfinite(sample); };
  std::replace_if(samples.begin(), samples.end(), is_not_finite, 0.0F);
}

}  // namespace pl
