#include "ops/conv/conv.h"
#include "ops/rewrites/pattern.h"
#include "ops/rewrites/rewrites.h"
#include "ops/time/crop.h"
#include "ops/time/pad.h"

namespace pl {

using namespace pattern;

namespace {

std::optional<NodeId> fold_pad(Rewriter& rewriter, const Node& node) {
  Found<Conv> conv;
  Found<Pad> pad;
  NodeId signal = 0;
  if (!matches(rewriter, node, op(conv, op(pad, any(signal))))) return std::nullopt;
  ConvParams params = conv->params();
  const PadParams& padding = pad->params();
  const bool pads_with_zeros = padding.mode == PadMode::Constant && padding.value == 0 && !padding.length;
  if (!pads_with_zeros || params.axes.empty() || params.fill) return std::nullopt;
  params.axes[0].pad_before += padding.before;
  params.axes[0].pad_after += padding.after;
  std::vector<NodeId> inputs = node.inputs;
  inputs[0] = signal;
  return rewriter.graph.add(node.name, make_conv(std::move(params)), inputs);
}

std::optional<NodeId> fold_crop(Rewriter& rewriter, const Node& node) {
  Found<Crop> crop;
  Found<Conv> conv;
  if (!matches(rewriter, node, op(crop, absorbable(op(conv))))) return std::nullopt;
  const TimeRule rule = crop->time_rule();
  ConvParams params = conv->params();
  if (rule.length || !params.is_plain() || params.axes.empty()) return std::nullopt;
  Window& time = params.axes[0];
  time.pad_before += checked_product(rule.window.pad_before, time.stride);
  time.pad_after += checked_product(rule.window.pad_after, time.stride);
  return rewriter.graph.add(node.name, make_conv(std::move(params)), rewriter.graph[conv.id].inputs);
}

}  // namespace

std::optional<NodeId> fold_time_padding(Rewriter& rewriter, const Node& node) {
  return node.as<Conv>() ? fold_pad(rewriter, node) : fold_crop(rewriter, node);
}

}  // namespace pl
