#include "ops/conv/conv.h"
#include "ops/rewrites/rewrites.h"
#include "ops/time/crop.h"
#include "ops/time/pad.h"

namespace pl {
namespace {

std::optional<NodeId> fold_pad(Graph& graph, const Node& node, ConvParams params) {
  const Node& source = graph[node.inputs[0]];
  const auto* pad = source.as<Pad>();
  if (!pad || params.axes.empty() || params.fill) return std::nullopt;
  const PadParams& padding = pad->params();
  if (padding.mode != PadMode::Constant || padding.value != 0 || padding.length) return std::nullopt;
  params.axes[0].pad_before += padding.before;
  params.axes[0].pad_after += padding.after;
  std::vector<NodeId> inputs = node.inputs;
  inputs[0] = source.inputs[0];
  return graph.add(node.name, make_conv(std::move(params)), inputs);
}

std::optional<NodeId> fold_crop(Rewriter& rewriter, const Node& node, const TimeRule& crop) {
  const auto* conv = rewriter.absorbable<Conv>(node.inputs[0]);
  if (!conv || crop.length || !conv->params().is_plain() || conv->params().axes.empty()) return std::nullopt;
  ConvParams params = conv->params();
  Window& time = params.axes[0];
  time.pad_before += checked_product(crop.window.pad_before, time.stride);
  time.pad_after += checked_product(crop.window.pad_after, time.stride);
  return rewriter.graph.add(node.name, make_conv(std::move(params)), rewriter.graph[node.inputs[0]].inputs);
}

}  // namespace

std::optional<NodeId> fold_time_padding(Rewriter& rewriter, const Node& node) {
  if (const auto* conv = node.as<Conv>()) return fold_pad(rewriter.graph, node, conv->params());
  if (const auto* crop = node.as<Crop>()) return fold_crop(rewriter, node, crop->time_rule());
  return std::nullopt;
}

}  // namespace pl
