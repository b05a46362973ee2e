#include "ops/rewrites/bind_parameters.h"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <tuple>

#include "engine/rewrite.h"
#include "ops/shape/rearrange.h"
#include "ops/time/control.h"
#include "ops/time/parameter.h"
#include "pulse/plan/timing.h"

namespace pl {
namespace {

/// An input that a clock follows, and a bound on how many of that input's frames it can outlast it by.
struct Lineage {
  int input = 0;
  double overrun = 0;
};

std::vector<Lineage> trace_clocks(const std::vector<Clock>& clocks) {
  std::vector<Lineage> lineages;
  for (const Clock& clock : clocks) {
    Lineage lineage = clock.kind == Clock::Kind::Input ? Lineage{clock.source} : lineages[clock.source];
    const double input_rate = clocks[lineage.input].rate.value();
    if (clock.length) {
      const Length ticks = *clock.length / clock.rate.value() - Length::variable();
      lineage.overrun = std::max(ticks.range().second * input_rate, 0.0);
    } else if (clock.kind == Clock::Kind::Window) {
      const Frames added = clock.window.pad_before + clock.window.pad_after + clock.window.stride - 1;
      lineage.overrun +=
          static_cast<double>(std::max<Frames>(added, 0)) * input_rate / clocks[clock.source].rate.value();
    }
    lineages.push_back(lineage);
  }
  return lineages;
}

class Binder {
 public:
  explicit Binder(const Graph& graph)
      : old_(graph), timing_(graph), lineages_(trace_clocks(timing_.clocks())), moved_(graph.size()) {}

  Graph run() && {
    for (const GraphParameter& parameter : old_.parameters()) graph_.add_parameter(parameter);
    for (const GraphInput& input : old_.inputs())
      moved_[input.node] = graph_.add_input(input.name, old_[input.node].type, input.rate);
    add_controls();
    for (NodeId id = 0; id < old_.size(); ++id) {
      Node node = old_[id];
      if (node.constant) moved_[id] = graph_.add_constant(node.name, *node.constant);
      if (!node.op || is_live(id)) continue;
      for (NodeId& input : node.inputs)
        input = is_live(input) ? controls_[group(id, input)][input] : moved_[input];
      moved_[id] = graph_.add(node.name, node.op, node.inputs);
    }
    for (const GraphOutput& output : old_.outputs()) {
      if (is_live(output.node)) {
        throw Error(fmt::format("output '{}'", output.name), "it does not depend on any input",
                    "choose another output");
      }
      graph_.add_output(output.name, moved_[output.node]);
    }
    return prune(graph_);
  }

 private:
  /// Values that share one control node: the input that their readers follow, their rate, and a precision.
  using Group = std::tuple<int, Index, Index, DType>;

  bool is_live(NodeId id) const { return old_[id].op && timing_.clock_of(id) == kNoClock; }

  Group group(NodeId reader, NodeId value) const {
    const int clock = timing_.clock_of(reader);
    const int input = lineages_[clock].input;
    const Ratio ratio = timing_.clocks()[clock].rate * timing_.clocks()[input].rate.inverse();
    return {input, ratio.up, ratio.down, old_[value].type.dtype};
  }

  void add_controls() {
    std::map<int, double> overruns;
    for (NodeId id = 0; id < old_.size(); ++id) {
      for (const NodeId input : old_[id].inputs) {
        if (is_live(id) || !is_live(input)) continue;
        controls_[group(id, input)].try_emplace(input);
        const Lineage& lineage = lineages_[timing_.clock_of(id)];
        overruns[lineage.input] = std::max(overruns[lineage.input], lineage.overrun);
      }
    }
    std::map<int, NodeId> signals;
    for (const auto& [input, overrun] : overruns) {
      const GraphInput& source = graph_.inputs()[input];
      const Ratio to_first_input = timing_.ratio(old_.inputs()[input].node).inverse();
      signals[input] = graph_.add(
          source.name + "/parameters",
          make_parameter_signal(old_.parameters(), to_first_input, std::llround(std::ceil(overrun))),
          {source.node});
    }
    for (auto& [key, values] : controls_) {
      const auto [input, up, down, dtype] = key;
      const std::string name = fmt::format("{}@{}", graph_[signals[input]].name, to_string(Ratio{up, down}));
      const NodeId sampled =
          up == down ? signals[input] : graph_.add(name, make_sample({up, down}), {signals[input]});
      add_control(fmt::format("{}/{}", name, to_string(dtype)), sampled, values);
    }
  }

  /// Computes `values` side by side in one frame, and cuts that apart again.
  void add_control(const std::string& name, NodeId parameters, std::map<NodeId, NodeId>& values) {
    Graph body;
    const NodeId input = body.add_input("parameters", graph_[parameters].type);
    std::vector<NodeId> inner(old_.size());
    for (NodeId id = 0; id < old_.size(); ++id) {
      Node node = old_[id];
      if (node.constant) inner[id] = body.add_constant(node.name, *node.constant);
      if (!is_live(id)) continue;
      for (NodeId& operand : node.inputs) operand = inner[operand];
      const auto* parameter = node.as<Parameter>();
      inner[id] = parameter != nullptr
                      ? body.add(node.name, make_remap(positions({}, parameter->index())), {input})
                      : body.add(node.name, node.op, node.inputs);
    }
    std::vector<NodeId> parts;
    Index size = 0;
    for (const auto& value : values) {
      parts.push_back(inner[value.first]);
      size += old_[value.first].type.size();
    }
    body.add_output("values", body.add("values", make_remap(positions({size})), parts));

    const NodeId all = graph_.add(name, make_control(prune(body)), {parameters});
    Index next = 0;
    for (auto& [value, signal] : values) {
      const FrameType& type = old_[value].type;
      const OpPtr cut =
          values.size() == 1 ? make_reshape(type.shape) : make_remap(positions(type.shape, next));
      signal = graph_.add(old_[value].name, cut, {all});
      next += type.size();
    }
  }

  const Graph& old_;
  const Timing timing_;
  std::vector<Lineage> lineages_;
  Graph graph_;
  std::vector<NodeId> moved_;
  /// For each group, the signal in the new graph that stands for each of its values in the old.
  std::map<Group, std::map<NodeId, NodeId>> controls_;
};

}  // namespace

Graph bind_parameters(const Graph& graph) { return graph.parameters().empty() ? graph : Binder(graph).run(); }

}  // namespace pl
