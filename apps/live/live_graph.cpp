#include "apps/live/live_graph.h"

#include <fmt/format.h>

#include "pulse/plan/timing.h"

namespace pl {
namespace {

LiveGraph choose_outputs(SoundGraph sound, const OutputChoice& choice) {
  Graph& graph = sound.graph;
  const Timing timing(graph);
  const std::vector<GraphOutput> all = graph.outputs();
  std::optional<GraphOutput> played;
  std::optional<GraphOutput> printed;
  if (!choice.play.empty()) played = select_outputs(all, {choice.play}).front();
  if (!choice.print.empty()) printed = select_outputs(all, {choice.print}).front();
  if (played && !is_sound(graph, timing, played->node)) {
    throw Error(
        fmt::format("output '{}' is not sound", played->name),
        fmt::format("play a signal of {} Hz or more, or show this one with --print", kLowestSoundRate));
  }
  if (!played && !printed) {
    for (const GraphOutput& output : all) {
      if (!played && is_sound(graph, timing, output.node)) played = output;
      if (!printed && gives_events(graph[output.node])) printed = output;
    }
    if (!played && !printed) printed = all.front();
  }
  graph.clear_outputs();
  if (played) graph.add_output(played->name, played->node);
  if (printed) graph.add_output(printed->name, printed->node);
  return {std::move(sound), played.has_value(), printed.has_value()};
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

LiveGraph read_live_graph(const std::filesystem::path& path, LoadOptions options, const OutputChoice& choice,
                          double card_rate, std::vector<std::filesystem::path>& files_read) {
  if (!choice.play.empty()) options.outputs.push_back(choice.play);
  if (!choice.print.empty() && choice.print != choice.play) options.outputs.push_back(choice.print);
  return choose_outputs(read_sound_graph(path, std::move(options), card_rate, files_read), choice);
}

LivePlan plan_for_card(const LiveGraph& live, const CardFormat& card, std::optional<Frames> pulse) {
  const Index copies = count_copies(live, card);
  const auto plan = plan_for_host(live, live.plays ? 1 : 0, card.rate, pulse.value_or(card.block));
  for (const Port& port : plan->outputs) {
    if (port.lookahead) continue;
    throw Error(fmt::format("output '{}' waits for the end of the signal, which a sound card never reaches",
                            port.name),
                "run the model on a sliding window, or choose another output with --print");
  }
  return {plan, live.plays, live.prints, copies};
}

}  // namespace pl
