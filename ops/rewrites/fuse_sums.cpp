#include "ops/rewrites/pattern.h"
#include "ops/rewrites/rewrites.h"

namespace pl {

using namespace pattern;

std::optional<NodeId> fuse_sums(Rewriter& rewriter, const Node& node) {
  // Every term stays live until the sum runs, so a longer one would push them out of the cache.
  constexpr std::size_t kMostTerms = 8;
  Found<Sum> sum;
  NodeId earlier = 0;
  NodeId last = 0;
  const auto has_room = [](const Node& found) { return found.inputs.size() < kMostTerms; };
  const auto short_sum = where(either(op(sum), plain_sum(any(), any())), has_room);
  if (!matches(rewriter, node, plain_sum(absorbable(named(earlier, short_sum)), any(last))))
    return std::nullopt;
  std::vector<NodeId> terms = rewriter.graph[earlier].inputs;
  terms.push_back(last);
  return rewriter.graph.add(node.name, std::make_shared<Sum>(node.type.shape), std::move(terms));
}

}  // namespace pl
