#pragma once

#include <optional>
#include <vector>

#include "engine/graph.h"
#include "ops/kernels/functions.h"

// Reading a graph as algebra. Exporters write one product in many orders (0.5 * x * g, x * g / 2, x * (g *
// 0.5)), so the rules that find a spelt-out function compare what is multiplied, not how.

namespace pl::expression {

/// The operand of a node that is a function of this kind.
std::optional<NodeId> argument_of(const Graph& graph, NodeId id, Unary::Kind kind);

/// Whether the node is arithmetic with this function.
bool is_arithmetic(const Node& node, Binary function);

/// The value of a constant that is one number.
std::optional<double> number_of(const Graph& graph, NodeId id);

/// term + number.
struct Shifted {
  NodeId term;
  double number;
};
/// Any other node is its own term, plus 0.
Shifted as_shifted(const Graph& graph, NodeId id);

/// number * factors[0] * factors[1] * ...
struct Monomial {
  double number = 1;
  /// In the order of their ids. A square lists its factor twice.
  std::vector<NodeId> factors;

  /// Whether it is the same as `wanted`, to the rounding of a constant of that precision.
  bool is(Monomial wanted, DType dtype) const;
};
/// Looks through a few levels of products, small powers and divisions by a number, but not into `whole`.
Monomial as_monomial(const Graph& graph, const Node& node, NodeId whole);
Monomial as_monomial(const Graph& graph, NodeId id, NodeId whole);

}  // namespace pl::expression
