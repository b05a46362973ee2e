#include "config/lowering/attention/products.h"

#include <algorithm>
#include <numeric>

#include "config/lowering/attention/band.h"
#include "config/lowering/attention/pairs.h"
#include "config/lowering/attention/relative.h"
#include "config/lowering/attention/scores.h"
#include "config/lowering/attention/shared_heads.h"
#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/positions/positional.h"
#include "config/lowering/time.h"
#include "ops/shape/rearrange.h"

namespace pl::lowering {
namespace {

/// `x` with its axes from `kept` on broadcast to `summed`, and made into one.
Value with_one_depth(const Value& x, Index kept, const Shape& summed) {
  const Shape front(x.shape.begin(), x.shape.begin() + kept);
  if (time_axes(x).back().axis >= kept) refuse_pairs();
  const Value wide = expand(x, concatenated(front, summed));
  const Shape shape = concatenated(front, Shape{element_count(summed)});
  return x.pairs ? reshape_pair_frames(wide, shape, x.time->axis, x.pairs->second.axis)
                 : reshape_frames(wide, shape, x.time);
}

Value multiply_queries_and_keys(const Value& a, const Value& b) {
  std::array factors{with_plain_time(a), with_plain_time(b)};
  if (a.time->axis > b.time->axis) std::swap(factors[0], factors[1]);
  Shape shape = broadcast(factors[0].shape, factors[1].shape);
  const std::vector times{*factors[0].time, *factors[1].time};
  if (shape[times[0].axis] != 1 || shape[times[1].axis] != 1 || shape.back() == 0) refuse_pairs();
  for (Value& factor : factors) factor = expand(factor, shape);
  shape.pop_back();
  return make_scores(*a.builder, shape, times, a.element, {.factors = factors});
}

/// The signal as a node whose frames are [heads, the rest].
NodeId by_heads(const Value& x, const Shape& order, Index heads, Element element) {
  return x.builder->shaped(x.builder->stored(x, order, element), {heads, x.size() / heads});
}

/// Keeps one of each run of `run` heads.
NodeId without_repeated_heads(Builder& builder, NodeId node, Index run) {
  const Shape shape = builder.graph()[node].type.shape;
  Shape firsts;
  for (Index head = 0; head < shape[0]; head += run) firsts.push_back(head);
  return run == 1 ? node : builder.add(make_take(shape, 0, firsts), {node});
}

/// The sum of the relative terms, as [heads, distances].
NodeId relative_bias(const Value& weights, Index query_axis, const Band& band) {
  std::optional<Value> sum;
  for (const RelativeTerm& term : weights.pairs->scores->relative) {
    const Value part = term.at({-band.farthest_back(), band.distances()});
    if (!part.has_time_on(query_axis))
      refuse_streaming("its relative positions belong to the keys, and not to the queries");
    sum = sum ? *sum + part : part;
  }
  const Value wide = expand(*sum, concatenated(weights.shape, Shape{band.distances()}));
  return by_heads(wide, identity_order(wide.rank()), weights.size(), weights.element);
}

BandAndBias band_of(const Value& weights, const TimeAxis& queries) {
  const std::optional<Frames> longest = weights.builder->clip().most_frames;
  return read_band(seen_from(weights, queries.axis),
                   longest ? std::optional(queries.length.frames_at(*longest)) : std::nullopt);
}

/// Each place on an axis along which the weights vary is a head. Along the other axes lies a head's value.
Value attend(const Value& weights, const Value& signal, Index kept) {
  Builder& builder = *weights.builder;
  const Scores& scores = *weights.pairs->scores;
  const int key_side = *scores.key_side;
  const TimeAxis keys = time_axes(weights)[key_side];
  const TimeAxis queries = time_axes(weights)[1 - key_side];
  if (!scores.factors || signal.pairs || !signal.has_time_on(keys.axis) || keys.axis < kept ||
      queries.axis >= kept)
    refuse_pairs();
  const Value values = expand(with_plain_time(signal), weights.shape);
  if (element_count(values.shape, kept, values.rank()) != 1 || values.shape[queries.axis] != 1 ||
      values.size() == 0)
    refuse_pairs();
  const auto& factors = *scores.factors;
  for (const Length& length :
       {keys.length, values.time->length, factors[0].time->length, factors[1].time->length}) {
    if (length != queries.length) refuse_streaming("its queries and its keys differ in length");
  }
  auto [band, bias] = band_of(weights, queries);

  Shape order = identity_order(weights.rank());
  std::stable_partition(order.begin(), order.end(), [&](Index axis) { return weights.shape[axis] != 1; });
  const Index heads = weights.size();
  const Shape in_rows = identity_order(weights.rank() + 1);
  const NodeId key_node = by_heads(factors[key_side], in_rows, heads, weights.element);
  const NodeId value_node = by_heads(values, order, heads, weights.element);
  const Index run = std::gcd(run_of_equal_heads(builder.graph(), key_node),
                             run_of_equal_heads(builder.graph(), value_node));

  std::vector<NodeId> inputs{builder.add(make_cache(), {without_repeated_heads(builder, key_node, run),
                                                        without_repeated_heads(builder, value_node, run)}),
                             by_heads(factors[1 - key_side], in_rows, heads, weights.element)};
  if (!scores.relative.empty()) inputs.push_back(relative_bias(weights, queries.axis, band));
  const OpPtr op = make_attention({.heads = heads,
                                   .key_heads = heads / run,
                                   .depth = factors[0].shape.back(),
                                   .value_depth = values.size() / heads,
                                   .band = band,
                                   .scale = scores.scale,
                                   .cap = scores.cap,
                                   .caps_varying_bias = scores.caps_relative,
                                   .bias = std::move(bias)});
  const Value result = builder.wrap(builder.add(op, inputs), weights.element, values.shape, queries, order);
  return reshape_frames(result, {values.shape.begin(), values.shape.begin() + kept}, queries);
}

}  // namespace

bool involves_pairs(const Value& a, const Value& b) {
  return a.pairs || b.pairs || (a.time && b.time && a.time->axis != b.time->axis);
}

Value multiply_pairs(const Value& a, const Value& b, Index kept) {
  if (b.pairs && !a.pairs) return multiply_pairs(b, a, kept);
  if (is_at(Scores::Stage::Weights, a)) return attend(a, b, kept);
  if (has_scores(a) || b.pairs || !b.time) refuse_pairs();
  const Shape summed =
      broadcast({a.shape.begin() + kept, a.shape.end()}, {b.shape.begin() + kept, b.shape.end()});
  const Value left = with_one_depth(a, kept, summed);
  const Value right = with_one_depth(b, kept, summed);
  return a.pairs ? multiply_by_distance(right, left) : multiply_queries_and_keys(left, right);
}

}  // namespace pl::lowering
