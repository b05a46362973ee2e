#include <algorithm>

#include "ops/math/arithmetic.h"
#include "ops/rewrites/rewrites.h"

namespace pl {

bool adds_like_signals(const Graph& graph, const Node& node) {
  const auto* arithmetic = node.as<Arithmetic>();
  return arithmetic && arithmetic->function() == Binary::Add &&
         std::all_of(node.inputs.begin(), node.inputs.end(), [&](NodeId id) {
           return !graph[id].constant && graph[id].type.size() == node.type.size();
         });
}

std::optional<NodeId> fuse_sums(Rewriter& rewriter, const Node& node) {
  // Every term stays live until the sum runs, so a longer one would push them out of the cache.
  constexpr std::size_t kMostTerms = 8;
  Graph& graph = rewriter.graph;
  if (!adds_like_signals(graph, node)) return std::nullopt;
  for (const int side : {0, 1}) {
    const NodeId id = node.inputs[side];
    const bool is_sum = rewriter.absorbable<Sum>(id) ||
                        (rewriter.absorbable<Arithmetic>(id) && adds_like_signals(graph, graph[id]));
    if (!is_sum || graph[id].inputs.size() >= kMostTerms) continue;
    std::vector<NodeId> terms = graph[id].inputs;
    terms.push_back(node.inputs[1 - side]);
    return graph.add(node.name, std::make_shared<Sum>(node.type.shape), std::move(terms));
  }
  return std::nullopt;
}

}  // namespace pl
