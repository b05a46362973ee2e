#include "ops/recurrent/infinities.h"

#include <utility>
#include <vector>

#include "engine/limits.h"
#include "ops/conv/conv.h"
#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"
#include "ops/recurrent/recurrent.h"
#include "ops/recurrent/scan.h"
#include "ops/time/pad.h"

namespace pl {
namespace {

using InfinitiesByNode = std::map<NodeId, Infinities>;

/// Models often write the greatest float32 for an infinity, and the sum of two is one.
constexpr double kAsGoodAsInfinite = 1e38;

Infinities infinities_between(double least, double greatest) {
  return {least <= -kAsGoodAsInfinite, greatest >= kAsGoodAsInfinite};
}

/// The least and the greatest of a constant's elements and zero.
std::pair<double, double> range_with_zero(const Tensor& constant) {
  spend_work(static_cast<double>(constant.size()) * cost::kMultiplyAdd);
  double least = 0;
  double greatest = 0;
  for (Index i = 0; i < constant.size(); ++i) {
    least = std::min(least, constant.at(i));
    greatest = std::max(greatest, constant.at(i));
  }
  return {least, greatest};
}

Infinities opposite(Infinities x) { return {x.positive, x.negative}; }

/// A factor that is a signal is taken to be positive, as a gate, a mask or a count is.
Infinities times(Infinities x, const Node& factor) {
  if (!factor.constant || x == Infinities{}) return x;
  const auto [least, greatest] = range_with_zero(*factor.constant);
  return (least < 0 ? opposite(x) : Infinities{}) | (greatest > 0 ? x : Infinities{});
}

Infinities after_function(const Unary& function, Infinities x) {
  if (function.kind == Unary::Kind::Log) return {true, x.positive};
  // Where a softmax or a log-sum-exp subtracts the greatest score, the plus infinity is only apparent.
  if (function.kind == Unary::Kind::Exp) return {};
  const auto image_of = [&](bool is_meant, double infinity) {
    const double y = is_meant ? function(infinity) : 0;
    return Infinities{y == -HUGE_VAL, y == HUGE_VAL};
  };
  return image_of(x.negative, -HUGE_VAL) | image_of(x.positive, HUGE_VAL);
}

Infinities after_arithmetic(const Graph& graph, const Node& node, Infinities x, Infinities y) {
  switch (node.as<Arithmetic>()->function()) {
    case Binary::Add: return x | y;
    case Binary::Sub: return x | opposite(y);
    case Binary::Mul: return times(x, graph[node.inputs[1]]) | times(y, graph[node.inputs[0]]);
    case Binary::Div: return times(x, graph[node.inputs[1]]);
    case Binary::Min: return {x.negative || y.negative, x.positive && y.positive};
    case Binary::Max: return {x.negative && y.negative, x.positive || y.positive};
    default: return {};
  }
}

/// False for a layer of weights, which makes NaN of an infinity, and for a scan, which knows its own.
bool passes_infinities_on(const Node& node) {
  return node.op && !node.as<Conv>() && node.op->name() != "matmul" && !recurrent_params(node) &&
         !node.as<Scan>();
}

/// `known` has the node's inputs, if it passes theirs on.
Infinities infinities_of(const Graph& graph, const Node& node, const InfinitiesByNode& known) {
  if (node.constant) {
    const auto [least, greatest] = range_with_zero(*node.constant);
    return infinities_between(least, greatest);
  }
  if (const auto* scan = node.as<Scan>()) return scan->params().meant;
  if (!passes_infinities_on(node)) return {};
  if (const auto* activation = node.as<Activation>())
    return after_function(activation->function(), known.at(node.inputs[0]));
  if (node.as<Arithmetic>())
    return after_arithmetic(graph, node, known.at(node.inputs[0]), known.at(node.inputs[1]));
  // The other ops move, pick or sum their inputs' elements.
  const auto* pad = node.as<Pad>();
  Infinities all = pad ? infinities_between(pad->params().value, pad->params().value) : Infinities{};
  for (const NodeId input : node.inputs) all = all | known.at(input);
  return all;
}

/// Those of any of `nodes`.
Infinities follow_infinities(const Graph& graph, const std::vector<NodeId>& nodes,
                             const InfinitiesByNode& given) {
  InfinitiesByNode sources;
  for (std::vector<NodeId> waiting = nodes; !waiting.empty();) {
    spend_work(cost::kLookUp);
    const NodeId id = waiting.back();
    waiting.pop_back();
    if (sources.try_emplace(id).second && passes_infinities_on(graph[id]))
      waiting.insert(waiting.end(), graph[id].inputs.begin(), graph[id].inputs.end());
  }
  // A node comes after its inputs.
  for (auto& [id, meant] : sources)
    meant = given.contains(id) ? given.at(id) : infinities_of(graph, graph[id], sources);
  Infinities all;
  for (const NodeId id : nodes) all = all | sources.at(id);
  return all;
}

}  // namespace

Infinities meant_infinities(const Graph& graph, NodeId node) { return follow_infinities(graph, {node}, {}); }

Infinities meant_in_state(const Graph& body, std::span<const GraphInput> states,
                          std::span<const GraphOutput> nexts, std::map<NodeId, Infinities> given) {
  std::vector<NodeId> outputs;
  for (const GraphOutput& next : nexts) outputs.push_back(next.node);
  Infinities meant;
  for (const GraphInput& state : states) meant = meant | given[state.node];
  // Each round but the last adds a sign, so there are three at most.
  for (;;) {
    for (const GraphInput& state : states) given[state.node] = meant;
    const Infinities more = meant | follow_infinities(body, outputs, given);
    if (more == meant) return meant;
    meant = more;
  }
}

}  // namespace pl
