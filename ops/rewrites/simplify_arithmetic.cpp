#include <limits>

#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"
#include "ops/rewrites/pattern.h"
#include "ops/rewrites/rewrites.h"

namespace pl {

using namespace pattern;

std::optional<NodeId> simplify_arithmetic(Rewriter& rewriter, const Node& node) {
  Graph& graph = rewriter.graph;
  Found<Arithmetic> arithmetic;
  NodeId signal = 0;
  NodeId other = 0;
  const auto activation = [&](Unary unary) { return graph.add(node.name, make_activation(unary), {signal}); };
  if (!matches(rewriter, node, op(arithmetic, any(signal), any(other)))) return std::nullopt;
  const Binary function = arithmetic->function();
  if (function == Binary::Mul && signal == other) return activation({Unary::Kind::Square});

  if (!matches(rewriter, node, binary(arithmetic, any(signal), constant(other)))) return std::nullopt;
  if (graph[other].type.size() != 1 || graph[signal].type != node.type) return std::nullopt;
  const double value = graph[other].constant->at(0);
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
