#include "pulse/timing.h"

#include <fmt/format.h>

namespace pl {
namespace {

bool is_whole_stream(const Clock& clock) { return clock.rate.up == 0; }

}  // namespace

const Streamable& streamable(const Node& node) {
  const auto* op = node.as<Streamable>();
  if (op == nullptr) throw Error(node.place(), "it has no streaming form", "evaluate it on whole clips");
  return *op;
}

Timing::Timing(const Graph& graph) : clock_of_(graph.size(), kNoClock) {
  const std::vector<GraphInput>& inputs = graph.inputs();
  if (inputs.empty()) throw Error("the graph has no input to stream", "declare one under \"inputs\"");
  // An input without a rate keeps pace with the fastest.
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (inputs[i].rate > inputs[fastest_input_].rate) fastest_input_ = i;
  }
  const std::optional<double> fastest = inputs[fastest_input_].rate;
  first_rate_ = inputs.front().rate ? inputs.front().rate : fastest;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const Ratio rate = at_place(graph[inputs[i].node].place(), [&] {
      return inputs[i].rate ? Ratio::nearest(*inputs[i].rate / *fastest) : Ratio{};
    });
    clocks_.push_back({.kind = Clock::Kind::Input, .source = i, .rate = rate});
    clock_of_[inputs[i].node] = i;
  }
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!graph[id].inputs.empty()) clock_of_[id] = time_node(graph, graph[id]);
  }
}

int Timing::time_node(const Graph& graph, const Node& node) {
  const TimeRule rule = streamable(node).time_rule();
  int clock = clock_of_[node.inputs.front()];
  if (!rule.is_framewise()) {
    if (clock == kNoClock) {
      throw Error(node.place(), "it works along time, but its input is a constant", "give it a signal");
    }
    if (is_whole_stream(clocks_[clock])) throw needs_whole_clip(graph, clock, node);
    clock = at_place(node.place(), [&] { return follow(clock, rule); });
  }
  for (const NodeId input : std::span(node.inputs).subspan(1)) {
    clock = join(graph, node, clock, clock_of_[input]);
  }
  return clock;
}

int Timing::follow(int source, const TimeRule& rule) {
  if (rule.whole_stream) return intern({.kind = Clock::Kind::WholeStream, .source = source, .rate = {0, 1}});
  const Window& window = rule.window;
  const Window timing{.stride = window.stride,
                      .pad_before = window.pad_before - window.extent() + 1,
                      .pad_after = window.pad_after,
                      .upsample = window.upsample};
  if (timing.is_identity() && !rule.length && rule.least_to_start <= 1) return source;
  return intern({.kind = Clock::Kind::Window,
                 .source = source,
                 .rate = clocks_[source].rate * Ratio::of(window.upsample, window.stride),
                 .window = timing,
                 .least_to_start = rule.least_to_start,
                 .least_to_end = rule.least_to_end,
                 .length = rule.length});
}

int Timing::join(const Graph& graph, const Node& node, int a, int b) {
  if (a == kNoClock || a == b) return b;
  if (b == kNoClock) return a;
  const Ratio rate = clocks_[a].rate;
  if (rate != clocks_[b].rate) {
    if (is_whole_stream(clocks_[a])) throw needs_whole_clip(graph, a, node);
    if (is_whole_stream(clocks_[b])) throw needs_whole_clip(graph, b, node);
    const Ratio between = rate * clocks_[b].rate.inverse();
    throw Error(
        node.place(),
        fmt::format("its inputs run at different rates ({} frames of one for {} of another)", between.up,
                    between.down),
        "bring them to one rate with a stride, a pool or an upsampling, or correct the inputs' rates");
  }
  const auto includes = [&](int whole, int part) {
    const Clock& clock = clocks_[whole];
    return clock.kind == Clock::Kind::Join && (clock.source == part || clock.other == part);
  };
  if (includes(a, b)) return a;
  if (includes(b, a)) return b;
  return intern({.kind = Clock::Kind::Join, .source = std::min(a, b), .other = std::max(a, b), .rate = rate});
}

int Timing::intern(Clock clock) {
  // A twin would come after the clock that it follows.
  const auto found = std::find(clocks_.begin() + std::max(clock.source, clock.other), clocks_.end(), clock);
  if (found != clocks_.end()) return static_cast<int>(found - clocks_.begin());
  clocks_.push_back(std::move(clock));
  return static_cast<int>(clocks_.size()) - 1;
}

Error Timing::needs_whole_clip(const Graph& graph, int clock, const Node& reader) const {
  while (clocks_[clock].kind == Clock::Kind::Join) clock = clocks_[clock].source;
  const auto reducer =
      static_cast<NodeId>(std::find(clock_of_.begin(), clock_of_.end(), clock) - clock_of_.begin());
  return {graph[reducer].place(),
          fmt::format("it reduces over all of time, and '{}' needs that at every frame", reader.name),
          "use a pool of finite size, or run the model on a sliding window with --window and --hop"};
}

Ratio Timing::ratio(NodeId node) const {
  if (clock_of_[node] == kNoClock) return {0, 1};
  return clocks_[clock_of_[node]].rate * clocks_.front().rate.inverse();
}

std::optional<double> Timing::rate(NodeId node) const {
  const Ratio to_first = ratio(node);
  if (!first_rate_ || to_first.up == 0) return std::nullopt;
  return *first_rate_ * static_cast<double>(to_first.up) / static_cast<double>(to_first.down);
}

Length Timing::length(NodeId node) const {
  std::vector<Length> lengths;
  for (const Clock& clock : std::span(clocks_).first(clock_of_[node] + 1)) {
    switch (clock.kind) {
      case Clock::Kind::Input:
        lengths.push_back(Length::variable().through({.stride = clock.rate.down, .upsample = clock.rate.up}));
        break;
      case Clock::Kind::Window:
        lengths.push_back(clock.length ? *clock.length : lengths[clock.source].through(clock.window));
        break;
      case Clock::Kind::Join: lengths.push_back(min(lengths[clock.source], lengths[clock.other])); break;
      case Clock::Kind::WholeStream: lengths.emplace_back(1); break;
    }
  }
  return lengths.empty() ? Length(1) : lengths.back();
}

}  // namespace pl
