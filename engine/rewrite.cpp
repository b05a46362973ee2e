#include "engine/rewrite.h"

#include <algorithm>

#include "engine/error.h"
#include "engine/evaluate.h"

namespace pl {
namespace {

std::vector<bool> find_live(const Graph& graph) {
  std::vector<bool> live(graph.size());
  for (const GraphOutput& output : graph.outputs()) live[output.node] = true;
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (!live[id]) continue;
    for (const NodeId input : graph[id].inputs) live[input] = true;
  }
  return live;
}

Graph rebuild(const Graph& old, const RewriteRule& rule) {
  const std::vector<bool> live = find_live(old);
  const std::vector<int> old_uses = old.count_uses();
  std::vector<NodeId> moved(old.size());
  Rewriter rewriter;
  Graph& graph = rewriter.graph;
  for (const GraphInput& input : old.inputs()) {
    moved[input.node] = graph.add_input(input.name, old[input.node].type, input.rate);
  }
  for (const GraphParameter& parameter : old.parameters()) graph.add_parameter(parameter);
  for (NodeId id = 0; id < old.size(); ++id) {
    if (!live[id]) continue;
    Node node = old[id];
    if (node.constant) moved[id] = graph.add_constant(node.name, *node.constant);
    if (!node.op) continue;
    for (NodeId& input : node.inputs) input = moved[input];
    const NodeId first_new = graph.size();
    const std::optional<NodeId> replaced =
        rule ? at_place(node.place(), [&] { return rule(rewriter, node); }) : std::nullopt;
    moved[id] = replaced ? *replaced : graph.add(node.name, node.op, node.inputs);

    // New nodes may read values that the old ones did not, so count those readers too.
    rewriter.uses.resize(graph.size());
    for (NodeId added = first_new; replaced && added < graph.size(); ++added) {
      for (const NodeId input : graph[added].inputs) {
        if (rewriter.uses[input] > 0) ++rewriter.uses[input];
      }
    }
    if (moved[id] >= first_new || rewriter.uses[moved[id]] > 0) rewriter.uses[moved[id]] += old_uses[id];
  }
  for (const GraphOutput& output : old.outputs()) graph.add_output(output.name, moved[output.node]);
  return std::move(graph);
}

}  // namespace

Graph rewrite(const Graph& graph, const RewriteRule& rule) {
  Graph result = rebuild(graph, rule);
  // Most passes replace nothing, and so leave nothing to prune.
  const std::vector<bool> live = find_live(result);
  if (std::find(live.begin() + std::ssize(result.inputs()), live.end(), false) == live.end()) return result;
  return prune(result);
}

Graph prune(const Graph& graph) { return rebuild(graph, {}); }

Graph fold_constants(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) {
    return add_or_fold(rewriter.graph, node.name, node.op, node.inputs);
  });
}

}  // namespace pl
