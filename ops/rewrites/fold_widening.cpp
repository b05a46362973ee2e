#include "engine/coded_tensor.h"
#include "engine/limits.h"
#include "ops/conv/conv.h"
#include "ops/rewrites/pattern.h"
#include "ops/rewrites/rewrites.h"

namespace pl {

using namespace pattern;

namespace {

bool is_zero(const Tensor& tensor) { return tensor.to_vector() == std::vector<double>(tensor.size()); }

}  // namespace

std::optional<NodeId> fold_widening(Rewriter& rewriter, const Node& node) {
  Found<Conv> conv;
  Found<Conv> dense;
  NodeId signal = 0;
  if (!matches(rewriter, node, op(conv, op(dense, any(signal))))) return std::nullopt;
  ConvParams params = conv->params();
  const ConvParams& first = dense->params();
  const Index wide = params.in_channels();
  const Index narrow = first.in_channels();
  // With no bias, zeros widen to zeros, so padding means the same on either side.
  if (!first.axes.empty() || !first.is_plain() || first.groups != 1 || params.groups != 1 ||
      first.out_channels() != wide || narrow >= wide || !is_zero(first.bias) || is_narrow(params.weights) ||
      (params.fill && !is_zero(*params.fill))) {
    return std::nullopt;
  }
  Shape shape = params.weights.shape();
  shape[1] = narrow;
  const Index taps = element_count(shape, 2, std::ssize(shape));
  spend_work(static_cast<double>(params.weights.size()) * static_cast<double>(narrow) * cost::kMultiplyAdd);
  Tensor weights(shape, DType::Float64);
  for (Index i = 0; i < weights.size(); ++i) {
    const Index out = i / (narrow * taps);
    double sum = 0;
    for (Index k = 0; k < wide; ++k) {
      sum += params.weights.at((out * wide + k) * taps + i % taps) *
             first.weights.at(k * narrow + i / taps % narrow);
    }
    weights.set(i, sum);
  }
  params.weights = weights;
  params.fill.reset();
  std::vector<NodeId> inputs = node.inputs;
  inputs[0] = signal;
  return rewriter.graph.add(node.name, make_conv(std::move(params)), inputs);
}

}  // namespace pl
