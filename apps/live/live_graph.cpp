#include "apps/live/live_graph.h"

#include <fmt/format.h>

#include "api/pipeline.h"
#include "config/graph_file.h"
#include "ops/filters/resample.h"
#include "pulse/plan/timing.h"

namespace pl {
namespace {

bool is_events(const Graph& graph, const GraphOutput& output) {
  const auto* op = graph[output.node].as<Streamable>();
  return op != nullptr && op->events() != EventKind::None;
}

bool is_sound(const Graph& graph, const Timing& timing, const GraphOutput& output) {
  return !is_events(graph, output) && timing.clock_of(output.node) != kNoClock &&
         timing.rate(output.node).value_or(0) >= kLowestSoundRate &&
         without_unit_axes(graph[output.node].type.shape).size() <= 1;
}

LiveGraph choose_outputs(Graph graph, const OutputChoice& choice) {
  const Timing timing(graph);
  const std::vector<GraphOutput> all = graph.outputs();
  std::optional<GraphOutput> played;
  std::optional<GraphOutput> printed;
  if (!choice.play.empty()) played = select_outputs(all, {choice.play}).front();
  if (!choice.print.empty()) printed = select_outputs(all, {choice.print}).front();
  if (played && !is_sound(graph, timing, *played)) {
    throw Error(
        fmt::format("output '{}' is not sound", played->name),
        fmt::format("play a signal of {} Hz or more, or show this one with --print", kLowestSoundRate));
  }
  if (!played && !printed) {
    for (const GraphOutput& output : all) {
      if (!played && is_sound(graph, timing, output)) played = output;
      if (!printed && is_events(graph, output)) printed = output;
    }
    if (!played && !printed) printed = all.front();
  }
  graph.clear_outputs();
  if (played) graph.add_output(played->name, played->node);
  if (printed) graph.add_output(printed->name, printed->node);
  return {std::move(graph), played.has_value(), printed.has_value()};
}

NodeId at_rate(Graph& graph, NodeId node, const std::string& name, double from, double to) {
  if (Ratio::nearest(from / to) == Ratio{}) return node;
  return graph.add(name + "/resampled", make_resample(from, to), {node});
}

Graph with_card_rate(const LiveGraph& live, double rate) {
  const Graph& old = live.graph;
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
  if (live.plays) {
    const GraphOutput& played = old.outputs().front();
    const double from = Timing(old).rate(played.node).value_or(rate);
    graph.add_output(played.name, at_rate(graph, moved[played.node], played.name + "/played", from, rate));
  }
  if (live.prints) graph.add_output(old.outputs().back().name, moved[old.outputs().back().node]);
  return graph;
}

Index count_copies(const LiveGraph& live, const CardFormat& card) {
  const Index wanted = live.input_channels();
  if (wanted != 1 && card.inputs != 1 && wanted != card.inputs) {
    throw Error(
        fmt::format("it takes {} channels, and the card's input is open with {}", wanted, card.inputs),
        fmt::format("start with {} of them in --channels, or with one to feed them all", wanted));
  }
  const Index copies = wanted == 1 ? card.inputs : 1;
  const Index played = copies * live.played_channels();
  if (live.plays != (card.outputs > 0)) {
    throw Error(live.plays ? "it now has sound to play" : "it no longer has sound to play",
                "start again, since the card's output is opened only at the start");
  }
  if (played > 1 && played != card.outputs) {
    throw Error(
        fmt::format("it plays {} channels, and the card's output is open with {}", played, card.outputs),
        fmt::format("start with {} of them in --output-channels", played));
  }
  return copies;
}

}  // namespace

Index LiveGraph::input_channels() const {
  Index channels = 0;
  for (const GraphInput& input : graph.inputs()) channels += graph[input.node].type.size();
  return channels;
}

LiveGraph read_live_graph(const std::filesystem::path& path, LoadOptions options, const OutputChoice& choice,
                          double card_rate, std::vector<std::filesystem::path>& files_read) {
  options.rates.emplace("", card_rate);
  options.resample = false;
  if (!choice.play.empty()) options.outputs.push_back(choice.play);
  if (!choice.print.empty() && choice.print != choice.play) options.outputs.push_back(choice.print);
  const LimitScope limits(options.limits);
  Files files(options);
  Graph graph;
  GraphFacts facts;
  try {
    facts = read_graph(path, options, files, graph);
  } catch (const Error&) {
    files_read = files.paths();
    throw;
  }
  files_read = files.paths();
  LiveGraph live = choose_outputs(std::move(graph), choice);
  live.limits = options.limits;
  live.facts = {.quantize = facts.quantize,
                .fingerprints = std::move(facts.fingerprints),
                .outputs = std::move(facts.outputs)};
  return live;
}

LivePlan plan_for_card(const LiveGraph& live, const CardFormat& card, std::optional<Frames> pulse) {
  const LimitScope limits(live.limits);
  const Index copies = count_copies(live, card);
  const Pipeline pipeline =
      plan_pipeline(with_card_rate(live, card.rate), pulse.value_or(card.block), live.facts, live.limits);
  for (const Port& port : pipeline.plan->outputs) {
    if (port.lookahead) continue;
    throw Error(fmt::format("output '{}' waits for the end of the signal, which a sound card never reaches",
                            port.name),
                "run the model on a sliding window, or choose another output with --print");
  }
  return {pipeline.plan, live.plays, live.prints, copies};
}

}  // namespace pl
