#include "engine/coded_tensor.h"
#include "ops/conv/conv.h"
#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"
#include "ops/rewrites/pattern.h"
#include "ops/rewrites/rewrites.h"
#include "ops/shape/rearrange.h"

namespace pl {

using namespace pattern;

namespace {

using Residual = ConvParams::Residual;

/// The conv at `id` with new `params` and perhaps one more input, standing for `node`.
NodeId replace(Graph& graph, const Node& node, NodeId id, ConvParams params,
               std::optional<NodeId> extra = {}) {
  std::vector<NodeId> inputs = graph[id].inputs;
  if (extra) inputs.push_back(*extra);
  params.output_shape = node.type.shape;
  return graph.add(node.name, make_conv(std::move(params)), std::move(inputs));
}

std::optional<NodeId> fuse_reshape(Rewriter& rewriter, const Node& node) {
  Found<Reshape> reshape;
  Found<Conv> conv;
  if (!matches(rewriter, node, op(reshape, absorbable(op(conv))))) return std::nullopt;
  return replace(rewriter.graph, node, conv.id, conv->params());
}

std::optional<NodeId> fuse_activation(Rewriter& rewriter, const Node& node) {
  // Each fusion copies the list, so a long chain would take quadratic time.
  constexpr std::size_t kMostActivations = 8;
  Found<Activation> activation;
  Found<Conv> conv;
  if (!matches(rewriter, node, op(activation, absorbable(op(conv))))) return std::nullopt;
  ConvParams params = conv->params();
  if (params.residual == Residual::Last || params.activations.size() >= kMostActivations) return std::nullopt;
  params.activations.push_back(activation->function());
  return replace(rewriter.graph, node, conv.id, std::move(params));
}

/// conv(x) + dense(y) is one product, with y's channels as more taps.
std::optional<NodeId> fuse_side(Rewriter& rewriter, const Node& node) {
  Found<Conv> conv;
  Found<Conv> dense;
  NodeId side = 0;
  const auto has_no_window = [&](const Node& /*found*/) { return dense->params().axes.empty(); };
  const auto product = where(op(dense, any(side)), has_no_window);
  if (!matches(rewriter, node, plain_sum(absorbable(op(conv)), absorbable(product)))) return std::nullopt;
  ConvParams params = conv->params();
  const ConvParams& added = dense->params();
  if (!params.is_plain() || !added.is_plain() || params.groups != 1 || added.groups != 1 ||
      params.out_channels() != added.out_channels()) {
    return std::nullopt;
  }
  // Joining the two matrices copies them, and only small products gain from it.
  constexpr Index kMostWeights = 1 << 18;
  if (params.weights.size() + added.weights.size() > kMostWeights || is_narrow(params.weights) ||
      is_narrow(added.weights) || params.is_learnt != added.is_learnt) {
    return std::nullopt;
  }
  params.side_weights = added.weights;
  params.bias = Tensor({params.out_channels()}, DType::Float64);
  for (Index i = 0; i < params.out_channels(); ++i)
    params.bias.set(i, conv->params().bias.at(i) + added.bias.at(i));
  return replace(rewriter.graph, node, conv.id, std::move(params), side);
}

std::optional<NodeId> fuse_residual(Rewriter& rewriter, const Node& node) {
  Found<Conv> conv;
  NodeId residual = 0;
  const auto has_none = [&](const Node& /*found*/) { return conv->params().residual == Residual::None; };
  if (!matches(rewriter, node, plain_sum(absorbable(where(op(conv), has_none)), any(residual))))
    return std::nullopt;
  ConvParams params = conv->params();
  params.residual = params.activations.empty() ? Residual::First : Residual::Last;
  return replace(rewriter.graph, node, conv.id, std::move(params), residual);
}

}  // namespace

std::optional<NodeId> fuse_into_conv(Rewriter& rewriter, const Node& node) {
  for (const auto fuse : {fuse_reshape, fuse_activation, fuse_side, fuse_residual}) {
    if (const auto fused = fuse(rewriter, node)) return fused;
  }
  return std::nullopt;
}

}  // namespace pl
