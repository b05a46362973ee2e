#pragma once

#include <array>
#include <map>
#include <vector>

#include "engine/error.h"
#include "engine/graph.h"
#include "pulse/plan/streamable.h"
#include "pulse/time/clock.h"

namespace pl {

constexpr int kNoClock = -1;

/// The clock of each node of a graph, worked out from the ops' time rules.
class Timing {
 public:
  /// Throws an Error that names the node if the graph cannot be streamed exactly.
  explicit Timing(const Graph& graph);
  /// Takes in the nodes that the graph has gained since, which must not be inputs.
  void extend(const Graph& graph);

  /// The inputs' clocks come first, in the inputs' order.
  const std::vector<Clock>& clocks() const { return clocks_; }
  /// kNoClock for what is not a signal: a constant, a parameter, or a function of those.
  int clock_of(NodeId node) const { return clock_of_[node]; }
  /// The input whose frames are the ticks.
  int fastest_input() const { return fastest_input_; }

  /// A node's frames for each frame of the first input.
  Ratio ratio(NodeId node) const;
  /// A node's frames a second, if the inputs have rates and it is a stream.
  std::optional<double> rate(NodeId node) const;
  Length length(NodeId node) const;

 private:
  int time_node(const Graph& graph, const Node& node);
  int follow(int source, const TimeRule& rule);
  int join(const Graph& graph, const Node& node, int a, int b);
  int intern(Clock clock);
  Error needs_whole_clip(const Graph& graph, int clock, const Node& reader) const;

  std::vector<Clock> clocks_;
  /// The clocks by their sources and windows, in which they mostly differ.
  std::multimap<std::array<Frames, 6>, int> index_;
  /// Those of the first clocks, as far as they have been asked for.
  mutable std::vector<Length> lengths_;
  std::vector<int> clock_of_;
  int fastest_input_ = 0;
  std::optional<double> first_rate_;
};

}  // namespace pl
