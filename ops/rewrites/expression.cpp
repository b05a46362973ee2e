#include "ops/rewrites/expression.h"

#include <algorithm>
#include <cmath>

#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"

namespace pl::expression {
namespace {

class Factoriser {
 public:
  Factoriser(const Graph& graph, NodeId whole) : graph_(graph), whole_(whole) {}

  void take(NodeId id, int levels) {
    if (const std::optional<double> number = number_of(graph_, id)) {
      product_.number *= *number;
    } else if (id == whole_ || levels == 0 || !take_apart(graph_[id], levels - 1)) {
      product_.factors.push_back(id);
    }
  }

  /// False if the node is not a product.
  bool take_apart(const Node& node, int levels) {
    const auto* activation = node.as<Activation>();
    // NaN unless the second operand is one number.
    const double second = node.inputs.size() == 2 ? number_of(graph_, node.inputs[1]).value_or(NAN) : NAN;
    const auto take_first = [&](int times) {
      for (; times > 0; --times) take(node.inputs[0], levels);
      return true;
    };
    if (activation != nullptr && activation->function().kind == Unary::Kind::Square) return take_first(2);
    if (is_arithmetic(node, Binary::Pow) && second == 3.0) return take_first(3);
    if (is_arithmetic(node, Binary::Div) && !std::isnan(second)) {
      product_.number /= second;
      return take_first(1);
    }
    if (!is_arithmetic(node, Binary::Mul)) return false;
    take(node.inputs[1], levels);
    return take_first(1);
  }

  Monomial finish() {
    std::sort(product_.factors.begin(), product_.factors.end());
    return product_;
  }

 private:
  const Graph& graph_;
  NodeId whole_;
  Monomial product_;
};

constexpr int kMostLevels = 3;

}  // namespace

std::optional<NodeId> argument_of(const Graph& graph, NodeId id, Unary::Kind kind) {
  const auto* activation = graph[id].as<Activation>();
  if (activation == nullptr || activation->function().kind != kind) return std::nullopt;
  return graph[id].inputs[0];
}

bool is_arithmetic(const Node& node, Binary function) {
  const auto* arithmetic = node.as<Arithmetic>();
  return arithmetic != nullptr && arithmetic->function() == function;
}

std::optional<double> number_of(const Graph& graph, NodeId id) {
  const std::optional<Tensor>& constant = graph[id].constant;
  return constant && constant->size() == 1 ? std::optional(constant->at(0)) : std::nullopt;
}

Shifted as_shifted(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (!is_arithmetic(node, Binary::Add)) return {id, 0};
  for (const int side : {0, 1}) {
    if (const auto number = number_of(graph, node.inputs[side])) return {node.inputs[1 - side], *number};
  }
  return {id, 0};
}

bool Monomial::is(Monomial wanted, DType dtype) const {
  const double rounding = dtype == DType::Float32 ? 3e-7 : 1e-15;
  std::sort(wanted.factors.begin(), wanted.factors.end());
  return factors == wanted.factors && std::abs(number / wanted.number - 1) <= rounding;
}

Monomial as_monomial(const Graph& graph, const Node& node, NodeId whole) {
  Factoriser factoriser(graph, whole);
  factoriser.take_apart(node, kMostLevels);
  return factoriser.finish();
}

Monomial as_monomial(const Graph& graph, NodeId id, NodeId whole) {
  Factoriser factoriser(graph, whole);
  factoriser.take(id, kMostLevels + 1);
  return factoriser.finish();
}

}  // namespace pl::expression
