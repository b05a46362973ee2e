#include <algorithm>
#include <numbers>

#include "ops/math/activation.h"
#include "ops/rewrites/expression.h"
#include "ops/rewrites/rewrites.h"

namespace pl {

using namespace expression;

namespace {

/// Tells which activation of x a product is: x times a gate, times a number.
class GatedProduct {
 public:
  GatedProduct(const Graph& graph, NodeId x) : graph_(graph), x_(x), dtype_(graph[x].type.dtype) {}

  std::optional<Unary::Kind> kind(const Node& node) const {
    const Monomial product = as_monomial(graph_, node, x_);
    if (product.factors.size() != 2 || product.factors[0] != x_) return std::nullopt;
    const NodeId gate = product.factors[1];
    if (product.number == 1) {
      if (argument_of(graph_, gate, Kind::Sigmoid) == x_) return Kind::Silu;
      const auto inner = argument_of(graph_, gate, Kind::Tanh);
      if (inner && argument_of(graph_, *inner, Kind::Softplus) == x_) return Kind::Mish;
    }
    const Shifted sum = as_shifted(graph_, gate);
    if (product.number != 0.5 || sum.number != 1) return std::nullopt;
    const auto of_erf = argument_of(graph_, sum.term, Kind::Erf);
    if (of_erf && is(*of_erf, {1 / std::numbers::sqrt2, {x_}})) return Kind::Gelu;
    const auto of_tanh = argument_of(graph_, sum.term, Kind::Tanh);
    return of_tanh && is_gelus_cubic(*of_tanh) ? std::optional(Kind::GeluTanh) : std::nullopt;
  }

 private:
  using Kind = Unary::Kind;

  bool is(NodeId id, const Monomial& wanted) const { return as_monomial(graph_, id, x_).is(wanted, dtype_); }

  /// sqrt(2 / pi) times x + 0.044715 x^3, or times x (1 + 0.044715 x^2).
  bool is_gelus_cubic(NodeId id) const {
    constexpr double kScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    constexpr double kCubic = 0.044715;
    const Monomial product = as_monomial(graph_, id, x_);
    if (product.factors.empty()) return false;
    const NodeId last = product.factors.back();
    if (product.is({kScale, {x_, last}}, dtype_)) {
      const Shifted sum = as_shifted(graph_, last);
      return sum.number == 1 && is(sum.term, {kCubic, {x_, x_}});
    }
    if (!product.is({kScale, {last}}, dtype_) || !is_arithmetic(graph_[last], Binary::Add)) return false;
    const auto [first, second] = std::minmax(graph_[last].inputs[0], graph_[last].inputs[1]);
    return first == x_ && is(second, {kCubic, {x_, x_, x_}});
  }

  const Graph& graph_;
  NodeId x_;
  DType dtype_;
};

}  // namespace

std::optional<NodeId> recognise_activations(Rewriter& rewriter, const Node& node) {
  Graph& graph = rewriter.graph;
  if (!is_arithmetic(node, Binary::Mul) && !is_arithmetic(node, Binary::Div)) return std::nullopt;
  // x may be a product itself, so each operand of the last two multiplications is tried as x.
  std::vector<NodeId> candidates = node.inputs;
  for (const NodeId id : node.inputs) {
    if (is_arithmetic(graph[id], Binary::Mul) || is_arithmetic(graph[id], Binary::Div))
      candidates.insert(candidates.end(), graph[id].inputs.begin(), graph[id].inputs.end());
  }
  for (const NodeId x : candidates) {
    if (graph[x].constant || graph[x].type != node.type) continue;
    if (const auto kind = GatedProduct(graph, x).kind(node))
      return graph.add(node.name, make_activation({*kind}), {x});
  }
  return std::nullopt;
}

}  // namespace pl
