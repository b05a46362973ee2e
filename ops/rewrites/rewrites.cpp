#include "ops/rewrites/rewrites.h"

#include <algorithm>

#include "ops/conv/conv.h"
#include "ops/recurrent/recurrent.h"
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

/// The node's op, with its body optimised, or marked to narrow its weights.
OpPtr finished_op(const Node& node, Quantize quantize) {
  if (const auto* enclosing = node.as<Enclosing>())
    return enclosing->with_body(optimise(enclosing->body(), quantize));
  if (quantize == Quantize::None) return node.op;
  if (const auto* conv = node.as<Conv>(); conv != nullptr && conv->params().is_learnt) {
    ConvParams params = conv->params();
    params.quantize = quantize;
    return make_conv(std::move(params));
  }
  if (const RecurrentParams* written = recurrent_params(node)) {
    RecurrentParams params = *written;
    params.quantize = quantize;
    return make_recurrent(std::move(params));
  }
  return node.op;
}

}  // namespace

Graph optimise(const Graph& graph, Quantize quantize) {
  Graph result = fold_constants(rewrite_fully(graph, {lower}));
  result = merge_duplicate_moves(rewrite(result, recognise_linear_scan));
  // Padding and scales fold only into a conv that nothing has been fused into yet, so they go first.
  result = rewrite_fully(
      result, {compose_remaps, simplify_arithmetic, recognise_norms, recognise_activations, simplify_conv,
               narrow_conv, fold_time_padding, fold_scale_and_shift, merge_recurrent});
  result = rewrite_fully(result, {fold_scale_and_shift, fold_widening, fuse_into_conv});
  return rewrite(rewrite_fully(result, {fuse_sums}), [quantize](Rewriter& rewriter, const Node& node) {
    const OpPtr op = finished_op(node, quantize);
    return op == node.op ? fuse_elementwise(rewriter, node) : rewriter.graph.add(node.name, op, node.inputs);
  });
}

}  // namespace pl
