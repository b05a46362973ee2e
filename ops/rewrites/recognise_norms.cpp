#include "ops/math/fused_elementwise.h"
#include "ops/math/normalise.h"
#include "ops/math/reduce.h"
#include "ops/rewrites/expression.h"
#include "ops/rewrites/pattern.h"
#include "ops/rewrites/rewrites.h"

namespace pl {

using namespace expression;
using namespace pattern;

namespace {

/// A reduction of each run of neighbouring elements, which broadcasts back over that run.
struct RunReduction {
  NodeId input;
  Index size;
};

std::optional<RunReduction> as_run_reduction(const Graph& graph, NodeId id, Reduction reduction) {
  const ReduceParams* params = reduce_params(graph[id]);
  if (params == nullptr || params->reduction != reduction) return std::nullopt;
  const NodeId input = graph[id].inputs[0];
  const Shape& shape = graph[input].type.shape;
  if (element_count(shape) == 0 || element_count(shape, params->end, std::ssize(shape)) != 1)
    return std::nullopt;
  return RunReduction{input, element_count(shape, params->first, params->end)};
}

/// The x of a node that is x - reduction(x), over runs of `size`.
std::optional<NodeId> less_its_own(const Graph& graph, NodeId id, Reduction reduction, Index size) {
  if (!is_arithmetic(graph[id], Binary::Sub)) return std::nullopt;
  const auto reduced = as_run_reduction(graph, graph[id].inputs[1], reduction);
  if (!reduced || reduced->input != graph[id].inputs[0] || reduced->size != size) return std::nullopt;
  return reduced->input;
}

/// The v of a node that is 1 / sqrt(v).
std::optional<NodeId> under_inverse_root(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (is_arithmetic(node, Binary::Pow) && number_of(graph, node.inputs[1]) == -0.5) return node.inputs[0];
  if (is_arithmetic(node, Binary::Div) && number_of(graph, node.inputs[0]) == 1.0)
    return argument_of(graph, node.inputs[1], Unary::Kind::Sqrt);
  const auto root = argument_of(graph, id, Unary::Kind::Reciprocal);
  return root ? argument_of(graph, *root, Unary::Kind::Sqrt) : std::nullopt;
}

/// A node that is x / sqrt(v), if v is mean(x * x) + epsilon.
std::optional<NodeId> find_norm(Graph& graph, const Node& node, NodeId x, std::optional<NodeId> v) {
  if (!v) return std::nullopt;
  const Shifted variance = as_shifted(graph, *v);
  const auto mean = as_run_reduction(graph, variance.term, Reduction::Mean);
  const auto squared = mean ? argument_of(graph, mean->input, Unary::Kind::Square) : std::nullopt;
  if (!squared || graph[x].type != node.type) return std::nullopt;
  // Some exporters centre twice: once for the variance, and once for the result.
  const auto uncentred = less_its_own(graph, x, Reduction::Mean, mean->size);
  if (uncentred && uncentred == less_its_own(graph, *squared, Reduction::Mean, mean->size))
    return graph.add(node.name, make_normalise({Normalisation::Layer, mean->size, variance.number}),
                     {*uncentred});
  if (*squared != x) return std::nullopt;
  return graph.add(node.name, make_normalise({Normalisation::Rms, mean->size, variance.number}), {x});
}

/// With s = x - max(x): a node that is exp(s) / sum(exp(s)), or s - log(sum(exp(s))).
std::optional<NodeId> find_softmax(Graph& graph, const Node& node, Normalisation kind) {
  const bool is_logarithm = kind == Normalisation::LogSoftmax;
  const auto total = is_logarithm ? argument_of(graph, node.inputs[1], Unary::Kind::Log) : node.inputs[1];
  const auto sum = total ? as_run_reduction(graph, *total, Reduction::Sum) : std::nullopt;
  const auto shifted = sum ? argument_of(graph, sum->input, Unary::Kind::Exp) : std::nullopt;
  if (!shifted || node.inputs[0] != (is_logarithm ? *shifted : sum->input)) return std::nullopt;
  const auto x = less_its_own(graph, *shifted, Reduction::Max, sum->size);
  return x ? std::optional(graph.add(node.name, make_normalise({kind, sum->size}), {*x})) : std::nullopt;
}

/// A norm takes in the scale and then the shift that follow it, if they are the same for every run.
std::optional<NodeId> fold_into_norm(Rewriter& rewriter, const Node& node) {
  Found<Arithmetic> arithmetic;
  Found<Normalise> norm;
  NodeId operand = 0;
  if (!matches(rewriter, node, binary(arithmetic, absorbable(op(norm)), constant(operand))))
    return std::nullopt;
  Graph& graph = rewriter.graph;
  NormaliseParams params = norm->params();
  const bool is_softmax = params.kind == Normalisation::Softmax || params.kind == Normalisation::LogSoftmax;
  const bool scales = arithmetic->function() == Binary::Mul && !params.scales;
  const Tensor& values = *graph[operand].constant;
  if (is_softmax || params.shifts || !(scales || arithmetic->function() == Binary::Add) ||
      graph[norm.id].type != node.type) {
    return std::nullopt;
  }
  const Tensor period = one_period(values, node.type.shape);
  if (params.size % period.size() != 0) return std::nullopt;
  (scales ? params.scales : params.shifts) = period.reshaped({period.size()})
                                                 .broadcast_to({params.size / period.size(), period.size()})
                                                 .reshaped({params.size});
  return graph.add(node.name, make_normalise(std::move(params)), graph[norm.id].inputs);
}

}  // namespace

std::optional<NodeId> recognise_norms(Rewriter& rewriter, const Node& node) {
  Graph& graph = rewriter.graph;
  if (is_arithmetic(node, Binary::Sub)) return find_softmax(graph, node, Normalisation::LogSoftmax);
  if (is_arithmetic(node, Binary::Div)) {
    const auto norm =
        find_norm(graph, node, node.inputs[0], argument_of(graph, node.inputs[1], Unary::Kind::Sqrt));
    return norm ? norm : find_softmax(graph, node, Normalisation::Softmax);
  }
  if (is_arithmetic(node, Binary::Mul)) {
    for (const int side : {0, 1}) {
      if (const auto norm =
              find_norm(graph, node, node.inputs[side], under_inverse_root(graph, node.inputs[1 - side])))
        return norm;
    }
  }
  return fold_into_norm(rewriter, node);
}

}  // namespace pl
