#include "config/lowering/attention/shared_heads.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "engine/counted_vector.h"
#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"
#include "ops/shape/rearrange.h"

namespace pl::lowering {
namespace {

/// Numbers the elements of nodes so that two with one number are equal in every frame.
class ElementNumbering {
 public:
  explicit ElementNumbering(const Graph& graph) : graph_(graph) {}

  /// It looks back through at most `depth` nodes.
  const CountedVector<Index>& of(NodeId id, int depth) {
    if (!known_.contains(id)) known_[id] = work_out(id, depth);
    return known_[id];
  }

 private:
  /// The number for what `node` makes of `x` and `y`.
  Index number(NodeId node, Index x, Index y = 0) {
    spend_work(cost::kObject);
    return numbers_.emplace(std::array<Index, 3>{node, x, y}, std::ssize(numbers_)).first->second;
  }

  CountedVector<Index> work_out(NodeId id, int depth) {
    const Node& node = graph_[id];
    CountedVector<Index> all;
    all.reserve(node.type.size());
    if (depth > 0 && node.as<Reshape>() != nullptr) return of(node.inputs[0], depth - 1);
    if (const auto* remap = node.as<Remap>(); remap != nullptr && depth > 0) {
      CountedVector<Index> joined;
      for (const NodeId input : node.inputs) {
        const CountedVector<Index>& part = of(input, depth - 1);
        joined.insert(joined.end(), part.begin(), part.end());
      }
      for (const Index source : remap->sources()) all.push_back(joined[source]);
    } else if (depth > 0 && (node.as<Arithmetic>() != nullptr || node.as<Activation>() != nullptr)) {
      const CountedVector<Index> x = spread(node.inputs.front(), node.type.shape, depth - 1);
      const CountedVector<Index> y = spread(node.inputs.back(), node.type.shape, depth - 1);
      for (std::size_t i = 0; i < x.size(); ++i) all.push_back(number(id, x[i], y[i]));
    } else {
      for (Index i = 0; i < node.type.size(); ++i)
        all.push_back(number(id, node.constant ? std::bit_cast<Index>(node.constant->at(i)) : i));
    }
    return all;
  }

  CountedVector<Index> spread(NodeId id, const Shape& shape, int depth) {
    const CountedVector<Index>& own = of(id, depth);
    CountedVector<Index> all;
    all.reserve(element_count(shape));
    for_each_offset(shape, broadcast_strides(graph_[id].type.shape, shape),
                    [&](Index at) { all.push_back(own[at]); });
    return all;
  }

  const Graph& graph_;
  std::map<NodeId, CountedVector<Index>> known_;
  std::map<std::array<Index, 3>, Index> numbers_;
};

}  // namespace

Index run_of_equal_heads(const Graph& graph, NodeId node) {
  constexpr int kNodesBack = 24;
  const Index heads = graph[node].type.shape[0];
  const Index depth = graph[node].type.shape[1];
  ElementNumbering numbering(graph);
  const CountedVector<Index>& numbers = numbering.of(node, kNodesBack);
  Index run = heads;
  for (Index head = 1; head < heads; ++head) {
    const auto own = numbers.begin() + head * depth;
    if (!std::equal(own, own + depth, own - depth)) run = std::gcd(run, head);
  }
  return run;
}

}  // namespace pl::lowering
