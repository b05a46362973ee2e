#include "pulse/plan/timing.h"

#include <fmt/format.h>

#include "engine/limits.h"

namespace pl {
namespace {

bool is_whole_stream(const Clock& clock) { return clock.rate.up == 0; }

}  // namespace

const Streamable& streamable(const Node& node) {
  const auto* op = node.as<Streamable>();
  if (op == nullptr) throw Error(node.place(), "it has no streaming form", "evaluate it on whole clips");
  return *op;
}

Timing::Timing(const Graph& graph) {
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
  }
  extend(graph);
}

void Timing::extend(const Graph& graph) {
  const std::vector<GraphInput>& inputs = graph.inputs();
  for (auto id = static_cast<NodeId>(clock_of_.size()); id < graph.size(); ++id) {
    spend_work(2 * cost::kLookUp);
    const Node& node = graph[id];
    if (node.op || node.constant) {
      clock_of_.push_back(node.inputs.empty() ? kNoClock : time_node(graph, node));
      continue;
    }
    const auto input = std::partition_point(inputs.begin(), inputs.end(),
                                            [&](const GraphInput& in) { return in.node < id; });
    clock_of_.push_back(static_cast<int>(input - inputs.begin()));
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
  if (rule.chunk > 1) {
    const int ready = follow(source, {.window = rule.window});
    const int chunks =
        follow(ready, {.window = {.taps = rule.chunk, .stride = rule.chunk, .pad_after = rule.chunk - 1}});
    // The join cuts a last, partial chunk to its true length.
    const int frames = follow(chunks, {.window = {.upsample = rule.chunk}});
    return intern({.kind = Clock::Kind::Join, .source = ready, .other = frames, .rate = clocks_[ready].rate});
  }
  const Window& window = rule.window;
  // With these in range, the sums below cannot overflow.
  checked_product(window.taps - 1, window.dilation);
  for (const Frames frames : {window.pad_before, window.pad_after}) checked_product(frames, 1);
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
  const Window& window = clock.window;
  const std::array<Frames, 6> key{clock.source,      clock.other,      window.stride,
                                  window.pad_before, window.pad_after, window.upsample};
  for (auto [twin, end] = index_.equal_range(key); twin != end; ++twin) {
    spend_work(1);
    if (clocks_[twin->second] == clock) return twin->second;
  }
  index_.emplace(key, static_cast<int>(clocks_.size()));
  clocks_.push_back(std::move(clock));
  return static_cast<int>(clocks_.size()) - 1;
}

Error Timing::needs_whole_clip(const Graph& graph, int clock, const Node& reader) const {
  while (clocks_[clock].kind == Clock::Kind::Join) clock = clocks_[clock].source;
  const auto reducer =
      static_cast<NodeId>(std::find(clock_of_.begin(), clock_of_.end(), clock) - clock_of_.begin());
  return {graph[reducer].place(),
          fmt::format("it reduces over all of time, and '{}' needs that at every frame", reader.name),
          "use a pool of finite size, or one of the moving ops"};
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
  while (std::ssize(lengths_) <= clock_of_[node]) {
    const Clock& clock = clocks_[lengths_.size()];
    switch (clock.kind) {
      case Clock::Kind::Input:
        lengths_.push_back(
            Length::variable().through({.stride = clock.rate.down, .upsample = clock.rate.up}));
        break;
      case Clock::Kind::Window:
        lengths_.push_back(clock.length ? *clock.length : lengths_[clock.source].through(clock.window));
        break;
      case Clock::Kind::Join: lengths_.push_back(min(lengths_[clock.source], lengths_[clock.other])); break;
      case Clock::Kind::WholeStream: lengths_.emplace_back(1); break;
    }
  }
  return clock_of_[node] == kNoClock ? Length(1) : lengths_[clock_of_[node]];
}

}  // namespace pl
