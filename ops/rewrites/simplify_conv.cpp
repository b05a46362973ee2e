#include <algorithm>

#include "ops/conv/conv.h"
#include "ops/rewrites/rewrites.h"

namespace pl {
namespace {

/// Drops one spatial axis that has a single position in and out, and the taps that only meet its padding.
bool drop_unit_axis(ConvParams& params) {
  for (Index axis = 1; axis < std::ssize(params.axes); ++axis) {
    const Window window = params.axes[axis];
    if (params.space[axis - 1] != 1 || window.length(1) != 1) continue;
    const Index tap = window.pad_before / window.dilation;
    if (tap < 0 || tap >= window.taps || window.pad_before % window.dilation != 0) continue;
    Shape shape = params.weights.shape();
    shape.erase(shape.begin() + 2 + axis);
    params.weights = params.weights.sliced(2 + axis, tap, tap + 1).reshaped(shape);
    params.axes.erase(params.axes.begin() + axis);
    params.space.erase(params.space.begin() + axis - 1);
    return true;
  }
  return false;
}

bool become_matmul(ConvParams& params) {
  const auto is_identity = [](const Window& window) { return window.is_identity(); };
  if (params.axes.empty() || !std::all_of(params.axes.begin(), params.axes.end(), is_identity)) return false;
  params.weights = params.weights.reshaped({params.weights.shape()[0], params.weights.shape()[1]});
  params.axes.clear();
  return true;
}

}  // namespace

std::optional<NodeId> simplify_conv(Rewriter& rewriter, const Node& node) {
  const auto* conv = node.as<Conv>();
  if (!conv) return std::nullopt;
  ConvParams params = conv->params();
  bool changed = false;
  while (become_matmul(params) || drop_unit_axis(params)) changed = true;
  if (!changed) return std::nullopt;
  params.output_shape = node.type.shape;
  return rewriter.graph.add(node.name, make_conv(std::move(params)), node.inputs);
}

}  // namespace pl
