#include <algorithm>
#include <cmath>

#include "engine/coded_tensor.h"
#include "ops/conv/conv.h"
#include "ops/math/arithmetic.h"
#include "ops/rewrites/pattern.h"
#include "ops/rewrites/rewrites.h"

namespace pl {

using namespace pattern;

namespace {

/// The constant's value for each channel, if that is finite and the same at every position of the frame.
std::optional<std::vector<double>> per_channel(const Tensor& values, const Shape& frame, Index channels) {
  const Tensor spread =
      values.size() == 1 ? values.reshaped({}).broadcast_to({channels}) : values.broadcast_to(frame);
  if (spread.size() < channels) return std::nullopt;
  for (Index i = 0; i < spread.size(); ++i) {
    if (!std::isfinite(spread.at(i)) || spread.at(i) != spread.at(i % channels)) return std::nullopt;
  }
  return spread.reshaped({spread.size()}).sliced(0, 0, channels).to_vector();
}

/// The weights, with those of each output channel multiplied or divided by its number. Nothing is copied.
Tensor scaled_by_channel(const Tensor& weights, Binary function, std::vector<double> numbers) {
  for (double& number : numbers) number = apply(function, 1, number);
  Shape shape(weights.rank(), 1);
  shape[0] = std::ssize(numbers);
  return scaled(weights, Tensor(shape, numbers));
}

}  // namespace

std::optional<NodeId> fold_scale_and_shift(Rewriter& rewriter, const Node& node) {
  Found<Arithmetic> arithmetic;
  Found<Conv> conv;
  NodeId operand = 0;
  if (!matches(rewriter, node, binary(arithmetic, absorbable(op(conv)), constant(operand))))
    return std::nullopt;
  Graph& graph = rewriter.graph;
  const Binary function = arithmetic->function();
  const bool scales = function == Binary::Mul || function == Binary::Div;
  const bool shifts = function == Binary::Add || function == Binary::Sub;
  if (!(scales || shifts) || !conv->params().is_plain() || graph[conv.id].type.size() != node.type.size())
    return std::nullopt;

  ConvParams params = conv->params();
  const auto values = per_channel(*graph[operand].constant, node.type.shape, params.out_channels());
  if (!values || (function == Binary::Div && std::count(values->begin(), values->end(), 0.0) > 0))
    return std::nullopt;
  params.bias = Tensor({params.out_channels()}, DType::Float64);
  for (Index i = 0; i < params.out_channels(); ++i)
    params.bias.set(i, apply(function, conv->params().bias.at(i), (*values)[i]));
  if (scales) params.weights = scaled_by_channel(params.weights, function, *values);
  params.output_shape = node.type.shape;
  return graph.add(node.name, make_conv(std::move(params)), graph[conv.id].inputs);
}

}  // namespace pl
