#pragma once

#include <functional>

#include "engine/graph.h"

namespace pl {

/// The graph that a rewrite is building, a node at a time.
struct Rewriter {
  Graph graph;
  /// How many readers each node of `graph` will have, or 0 if that is not known.
  std::vector<int> uses;

  bool has_one_reader(NodeId id) const { return id >= 0 && id < std::ssize(uses) && uses[id] == 1; }
};

/// Given a node whose inputs are already in the new graph, returns a node there with the same values, or
/// nothing to keep it as it is. A node may bear a name from the old graph only if it has that value.
using RewriteRule = std::function<std::optional<NodeId>(Rewriter&, const Node&)>;

/// Applies `rule` to each op in order, inferring every shape again, and prunes the result.
Graph rewrite(const Graph& graph, const RewriteRule& rule);

/// Drops the nodes that no output depends on. Inputs stay.
Graph prune(const Graph& graph);

Graph fold_constants(const Graph& graph);

}  // namespace pl
