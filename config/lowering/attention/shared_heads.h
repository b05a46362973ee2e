#pragma once

#include "engine/graph.h"

namespace pl::lowering {

/// For a node whose frames are [heads, depth]: the longest run such that the heads in each run are provably
/// copies of one another.
///
/// Grouped-query attention is exported with each head of keys repeated for the queries that share it, and
/// often scaled or rotated after that. Caching the copies would multiply the cache, and the time to read it.
Index run_of_equal_heads(const Graph& graph, NodeId node);

}  // namespace pl::lowering
