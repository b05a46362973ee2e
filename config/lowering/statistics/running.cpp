#include "config/lowering/statistics/running.h"

#include <limits>

#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/time.h"
#include "ops/math/arithmetic.h"
#include "ops/recurrent/linear_scan.h"
#include "ops/time/global_pool.h"
#include "ops/time/pad.h"

namespace pl::lowering {
namespace {

NodeId add_filled(Builder& builder, const Shape& shape, double number) {
  return builder.constant(Tensor::filled(shape, number), Element::Double).node;
}

/// `a` and `b` are in float64, and `b` is a signal.
NodeId add_linear_scan(Builder& builder, LinearForm form, NodeId a, NodeId b) {
  const double nothing = form == LinearForm::Log ? -std::numeric_limits<double>::infinity() : 0;
  const NodeId initial = add_filled(builder, {builder.graph()[b].type.size()}, nothing);
  return builder.add(std::make_shared<LinearScan>(form), {b, initial, a, b});
}

/// The node that holds the same elements, before any reshapes and casts.
NodeId origin_of(const Graph& graph, NodeId node) {
  while (keeps_elements(graph[node])) {
    spend_work(1);
    node = graph[node].inputs[0];
  }
  return node;
}

/// The signal whose running sum a node is, if it is one. Zeros may have been put in front of the sum.
std::optional<NodeId> add_increments(Builder& builder, NodeId sum) {
  const Graph& graph = builder.graph();
  const Node node = graph[origin_of(graph, sum)];
  if (running_reduction(node) == Reduction::Sum) return node.inputs[0];
  const auto* pad = node.as<Pad>();
  if (pad == nullptr) return std::nullopt;
  const PadParams& params = pad->params();
  const Node& padded = graph[origin_of(graph, node.inputs[0])];
  const bool adds_zeros = params.mode == PadMode::Constant && params.value == 0 && params.after == 0;
  if (!adds_zeros || running_reduction(padded) != Reduction::Sum) return std::nullopt;
  return builder.add(node.op, padded.inputs);
}

std::optional<NodeId> add_to_log_sum(Builder& builder, NodeId sum, NodeId log_sum) {
  const Graph& graph = builder.graph();
  const Node& scan = graph[origin_of(graph, log_sum)];
  const auto* op = scan.as<LinearScan>();
  if (op == nullptr || op->form() != LinearForm::Log || !graph[scan.inputs[kFirstScanned]].constant)
    return std::nullopt;
  const Node difference = graph[origin_of(graph, scan.inputs[kFirstScanned + 1])];
  const auto* arithmetic = difference.as<Arithmetic>();
  if (arithmetic == nullptr || arithmetic->function() != Binary::Sub) return std::nullopt;
  const FrameType type = graph[log_sum].type;
  const Shape sum_shape = graph[sum].type.shape;
  // A may be broadcast, if it is so alike in both places.
  const bool is_alike =
      (graph[sum].type.size() == type.size() && graph[difference.inputs[1]].type.size() == type.size()) ||
      (sum_shape == graph[difference.inputs[1]].type.shape && type.shape == difference.type.shape);
  if (!is_alike || broadcast(sum_shape, type.shape) != type.shape ||
      origin_of(graph, sum) != origin_of(graph, difference.inputs[1]))
    return std::nullopt;
  const std::optional<NodeId> increments = add_increments(builder, sum);
  if (!increments) return std::nullopt;

  const auto spread = [&](NodeId node, const Shape& shape) {
    const NodeId wide = builder.in_dtype(node, DType::Float64);
    if (graph[wide].type.size() == type.size()) return wide;
    return builder.add(make_arithmetic(Binary::Add), {wide, add_filled(builder, shape, 0)});
  };
  const NodeId decay = spread(builder.shaped(*increments, sum_shape), type.shape);
  const NodeId values = spread(difference.inputs[0], difference.type.shape);
  if (!builder.is_signal(values) || !builder.is_signal(decay)) return std::nullopt;
  const NodeId result = add_linear_scan(builder, LinearForm::Log, decay, values);
  return builder.shaped(builder.in_dtype(result, type.dtype), type.shape);
}

}  // namespace

Value running_log_sum_exp(const Value& value) {
  Builder& builder = *value.builder;
  const Value x = with_plain_time(value);
  const NodeId values = builder.stored(x, x.order, Element::Double);
  const NodeId scan = add_linear_scan(builder, LinearForm::Log, add_filled(builder, {x.size()}, 0), values);
  return builder.wrap(scan, x.element, x.shape, x.time, x.order);
}

RunningWeights running_weights(const Value& exponent) {
  Builder& builder = *exponent.builder;
  // A frame that a mask hides has no share, but minus infinity less itself would be NaN.
  const Value x = with_plain_time(apply(Binary::Max, exponent, -1e300));
  const Index axis = x.time->axis;
  const Value peak = along_time(x, make_running(Reduction::Max), x.time->length);
  const Value earlier =
      slice(pad(peak, axis, 1, 0, PadMode::Edge, builder.scalar(0, x.element)), axis, 0, -1);
  const Value lowered = x - peak;
  const NodeId decay = builder.stored(earlier - peak, lowered.order);
  const NodeId scan =
      add_linear_scan(builder, LinearForm::Log, decay, builder.stored(lowered, lowered.order));
  const Value log_sum = builder.wrap(scan, x.element, lowered.shape, lowered.time, lowered.order);
  return {peak, log_sum, apply(Unary::Kind::Exp, lowered - log_sum)};
}

Value running_mean(const Value& x, const Value& share) {
  Builder& builder = *x.builder;
  const Value gain = cast(share, Element::Double) * x;
  const Value loss = expand(apply(Unary::Kind::Neg, share), gain.shape);
  const NodeId scan =
      add_linear_scan(builder, LinearForm::Change, builder.stored(loss, gain.order, Element::Double),
                      builder.stored(gain, gain.order));
  return builder.wrap(scan, x.element, gain.shape, gain.time, gain.order);
}

std::optional<NodeId> add_as_log_recurrence(Builder& builder, NodeId x, NodeId y) {
  const std::optional<NodeId> result = add_to_log_sum(builder, x, y);
  return result ? result : add_to_log_sum(builder, y, x);
}

}  // namespace pl::lowering
