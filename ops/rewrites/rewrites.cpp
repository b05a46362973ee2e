#include "ops/rewrites/rewrites.h"

#include <algorithm>

#include "pulse/plan/enclosing.h"

namespace pl {
namespace {

/// Applies the first of `rules` that matches each node, again and again until none does.
Graph rewrite_fully(Graph graph, std::initializer_list<RewriteRule> rules) {
  for (bool changed = true; changed;) {
    changed = false;
    graph = rewrite(graph, [&](Rewriter& rewriter, const Node& node) -> std::optional<NodeId> {
      for (const RewriteRule& rule : rules) {
        if (const std::optional<NodeId> replacement = rule(rewriter, node)) {
          changed = true;
          return replacement;
        }
      }
      return std::nullopt;
    });
  }
  return graph;
}

std::optional<NodeId> lower(Rewriter& rewriter, const Node& node) {
  return streamable(node).lower(rewriter.graph, node);
}

std::optional<NodeId> optimise_body(Rewriter& rewriter, const Node& node) {
  const auto* enclosing = node.as<Enclosing>();
  if (!enclosing) return std::nullopt;
  return rewriter.graph.add(node.name, enclosing->with_body(optimise(enclosing->body())), node.inputs);
}

}  // namespace

Graph optimise(const Graph& graph) {
  Graph result = fold_constants(rewrite_fully(graph, {lower}));
  // Padding and scales fold only into a conv that nothing has been fused into yet, so they go first.
  result = rewrite_fully(result, {compose_remaps, simplify_arithmetic, simplify_conv, narrow_conv,
                                  fold_time_padding, fold_scale_and_shift});
  result = rewrite_fully(result, {fold_scale_and_shift, fold_widening, fuse_into_conv});
  return rewrite(rewrite_fully(result, {fuse_sums}), optimise_body);
}

}  // namespace pl
