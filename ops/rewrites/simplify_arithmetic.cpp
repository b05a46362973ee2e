#include <limits>

#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"
#include "ops/rewrites/rewrites.h"

namespace pl {

std::optional<NodeId> simplify_arithmetic(Rewriter& rewriter, const Node& node) {
  const auto* arithmetic = node.as<Arithmetic>();
  if (!arithmetic) return std::nullopt;
  Graph& graph = rewriter.graph;
  const Binary function = arithmetic->function();
  NodeId signal = node.inputs[0];
  NodeId other = node.inputs[1];
  const auto activation = [&](Unary unary) { return graph.add(node.name, make_activation(unary), {signal}); };
  if (function == Binary::Mul && signal == other) return activation({Unary::Kind::Square});

  const bool commutes = function == Binary::Add || function == Binary::Mul || function == Binary::Min ||
                        function == Binary::Max;
  if (commutes && graph[signal].constant) std::swap(signal, other);
  const std::optional<Tensor>& constant = graph[other].constant;
  if (!constant || constant->size() != 1 || graph[signal].type != node.type) return std::nullopt;
  const double value = constant->at(0);
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  switch (function) {
    case Binary::Add:
    case Binary::Sub: return value == 0 ? std::optional(signal) : std::nullopt;
    case Binary::Mul:
    case Binary::Div: return value == 1 ? std::optional(signal) : std::nullopt;
    case Binary::Max:
      return activation({value == 0 ? Unary::Kind::Relu : Unary::Kind::Clip, value, kInfinity});
    case Binary::Min: return activation({Unary::Kind::Clip, -kInfinity, value});
    case Binary::PRelu: return activation({Unary::Kind::LeakyRelu, value});
    case Binary::Pow:
      if (value == 1) return signal;
      if (value == 2) return activation({Unary::Kind::Square});
      if (value == 0.5) return activation({Unary::Kind::Sqrt});
      return std::nullopt;
    default: return std::nullopt;
  }
}

}  // namespace pl
