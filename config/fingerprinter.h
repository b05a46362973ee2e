#pragma once

#include <vector>

#include "engine/graph.h"
#include "pulse/plan/fingerprint.h"

namespace pl {

/// Gives each node of a graph its Fingerprint while the graph is being read. Ops cannot be compared, so the
/// reader supplies a digest of what the author wrote.
class Fingerprinter {
 public:
  /// Covers the nodes that `graph` has gained since the last call. `settings` is a digest of all that went
  /// into making them, other than the nodes that they read.
  void cover(const Graph& graph, std::uint64_t settings);

  /// Those of the ops, under the names that they now have.
  std::vector<NodeFingerprint> list(const Graph& graph) const;

 private:
  std::vector<Fingerprint> by_node_;
};

}  // namespace pl
