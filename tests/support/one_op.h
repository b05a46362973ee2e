#pragma once

#include "engine/graph.h"

namespace pl::test {

/// From the input "x" through `op` to the output "y".
inline Graph graph_with(const OpPtr& op, const FrameType& input) {
  Graph graph;
  graph.add_output("y", graph.add("y", op, {graph.add_input("x", input)}));
  return graph;
}

}  // namespace pl::test
