#include "ops/conv/conv.h"
#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"
#include "ops/rewrites/rewrites.h"
#include "ops/shape/rearrange.h"

namespace pl {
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

/// conv(x) + dense(y) is one product, with y's channels as more taps.
std::optional<NodeId> fuse_side(Rewriter& rewriter, const Node& node, NodeId main, NodeId side) {
  const auto* conv = rewriter.absorbable<Conv>(main);
  const auto* dense = rewriter.absorbable<Conv>(side);
  if (!conv || !dense) return std::nullopt;
  ConvParams params = conv->params();
  const ConvParams& added = dense->params();
  if (!params.is_plain() || !added.is_plain() || !added.axes.empty() || params.groups != 1 ||
      added.groups != 1 || params.out_channels() != added.out_channels()) {
    return std::nullopt;
  }
  params.side_weights = added.weights;
  params.bias = Tensor({params.out_channels()}, DType::Float64);
  for (Index i = 0; i < params.out_channels(); ++i)
    params.bias.set(i, conv->params().bias.at(i) + added.bias.at(i));
  return replace(rewriter.graph, node, main, std::move(params), rewriter.graph[side].inputs[0]);
}

std::optional<NodeId> fuse_residual(Rewriter& rewriter, const Node& node, NodeId main, NodeId residual) {
  const auto* conv = rewriter.absorbable<Conv>(main);
  if (!conv || conv->params().residual != Residual::None) return std::nullopt;
  ConvParams params = conv->params();
  params.residual = params.activations.empty() ? Residual::First : Residual::Last;
  return replace(rewriter.graph, node, main, std::move(params), residual);
}

}  // namespace

std::optional<NodeId> fuse_into_conv(Rewriter& rewriter, const Node& node) {
  // Each fusion copies the list, so a long chain would take quadratic time.
  constexpr std::size_t kMostActivations = 8;
  const NodeId first = node.inputs[0];
  if (const auto* conv = rewriter.absorbable<Conv>(first)) {
    ConvParams params = conv->params();
    if (node.as<Reshape>()) return replace(rewriter.graph, node, first, std::move(params));
    if (const auto* activation = node.as<Activation>();
        activation && params.residual != Residual::Last && params.activations.size() < kMostActivations) {
      params.activations.push_back(activation->function());
      return replace(rewriter.graph, node, first, std::move(params));
    }
  }
  if (!adds_like_signals(rewriter.graph, node)) return std::nullopt;
  const NodeId second = node.inputs[1];
  for (const auto fuse : {fuse_side, fuse_residual}) {
    if (const auto fused = fuse(rewriter, node, first, second)) return fused;
    if (const auto fused = fuse(rewriter, node, second, first)) return fused;
  }
  return std::nullopt;
}

}  // namespace pl
