#include <map>
#include <tuple>

#include "engine/digest.h"
#include "engine/limits.h"
#include "ops/rewrites/rewrites.h"
#include "ops/shape/rearrange.h"

namespace pl {

namespace {

/// A move's inputs, its shape, and a digest of its table if it has one.
using MoveKey = std::tuple<std::vector<NodeId>, Shape, std::uint64_t>;

MoveKey key_of(const Node& move) {
  Digest table;
  if (const auto* remap = move.as<Remap>()) {
    spend_work(static_cast<double>(move.type.size()));
    for (const std::int32_t source : remap->sources()) table.add_word(source);
  }
  return {move.inputs, move.type.shape, table.value()};
}

bool have_one_table(const Remap* a, const Remap* b) {
  return a != nullptr && b != nullptr ? a->sources() == b->sources() : a == b;
}

bool is_move(const Node& node) { return node.as<Remap>() != nullptr || node.as<Reshape>() != nullptr; }

}  // namespace

Graph merge_duplicate_moves(const Graph& graph) {
  std::map<MoveKey, NodeId> moves;
  return rewrite(graph, [&](Rewriter& rewriter, const Node& node) -> std::optional<NodeId> {
    if (!is_move(node)) return std::nullopt;
    const std::optional<NodeId> composed = compose_remaps(rewriter, node);
    const NodeId id = composed ? *composed : rewriter.graph.add(node.name, node.op, node.inputs);
    const Node& move = rewriter.graph[id];
    if (!is_move(move)) return id;
    const NodeId first = moves.try_emplace(key_of(move), id).first->second;
    return have_one_table(move.as<Remap>(), rewriter.graph[first].as<Remap>()) ? first : id;
  });
}

}  // namespace pl
