#include <algorithm>
#include <cmath>

#include "ops/conv/conv.h"
#include "ops/math/arithmetic.h"
#include "ops/rewrites/rewrites.h"

namespace pl {
namespace {

/// The constant's value for each channel, if that is finite and the same at every position of the frame.
std::optional<std::vector<double>> per_channel(const Tensor& constant, const Shape& frame, Index channels) {
  const Tensor spread =
      constant.size() == 1 ? constant.reshaped({}).broadcast_to({channels}) : constant.broadcast_to(frame);
  if (spread.size() < channels) return std::nullopt;
  for (Index i = 0; i < spread.size(); ++i) {
    if (!std::isfinite(spread.at(i)) || spread.at(i) != spread.at(i % channels)) return std::nullopt;
  }
  return spread.reshaped({spread.size()}).sliced(0, 0, channels).to_vector();
}

/// `function(element, factors[its channel])` for each element of weights whose first axis is the channel.
Tensor by_channel(const Tensor& weights, Binary function, const std::vector<double>& factors) {
  Tensor result(weights.shape(), DType::Float64);
  const Index row = weights.size() / std::ssize(factors);
  for (Index i = 0; i < weights.size(); ++i) result.set(i, apply(function, weights.at(i), factors[i / row]));
  return result;
}

}  // namespace

std::optional<NodeId> fold_scale_and_shift(Rewriter& rewriter, const Node& node) {
  const auto* arithmetic = node.as<Arithmetic>();
  if (!arithmetic) return std::nullopt;
  Graph& graph = rewriter.graph;
  const Binary function = arithmetic->function();
  const bool scales = function == Binary::Mul || function == Binary::Div;
  if (!scales && function != Binary::Add && function != Binary::Sub) return std::nullopt;
  const bool swapped = (function == Binary::Add || function == Binary::Mul) && graph[node.inputs[0]].constant;
  const NodeId signal = node.inputs[swapped ? 1 : 0];
  const std::optional<Tensor>& constant = graph[node.inputs[swapped ? 0 : 1]].constant;
  const auto* conv = rewriter.absorbable<Conv>(signal);
  if (!conv || !constant || !conv->params().is_plain() || graph[signal].type.size() != node.type.size())
    return std::nullopt;

  ConvParams params = conv->params();
  const auto values = per_channel(*constant, node.type.shape, params.out_channels());
  if (!values || (function == Binary::Div && std::count(values->begin(), values->end(), 0.0) > 0))
    return std::nullopt;
  params.bias = by_channel(params.bias, function, *values);
  if (scales) params.weights = by_channel(params.weights, function, *values);
  params.output_shape = node.type.shape;
  return graph.add(node.name, make_conv(std::move(params)), graph[signal].inputs);
}

}  // namespace pl
