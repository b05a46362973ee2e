#include <algorithm>
#include <utility>

#include "config/lowering/attention/softmax.h"
#include "config/lowering/contraction.h"
#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/positions/along_time.h"
#include "config/lowering/statistics/running.h"
#include "config/lowering/time.h"
#include "config/onnx/operator.h"
#include "config/onnx/operators/indexing.h"
#include "ops/math/prefix_sum.h"
#include "ops/time/global_pool.h"

namespace pl::onnx {
namespace {

using Kind = Unary::Kind;
using Reducer = std::function<Value(const Value&, const Shape&)>;

Value sum(const Value& x, const Shape& axes) { return reduce(Reduction::Sum, x, axes); }

Results reduce_op(const Operands& in, const Reducer& reducer) {
  const Value& x = in[0];
  Shape axes = in.integers_or_input("axes", 1).value_or(Shape{});
  if (axes.empty() && !in.flag("noop_with_empty_axes")) axes = identity_order(x.rank());
  for (Index& axis : axes) axis = x.axis(axis);
  Value result = reducer(x, axes);
  if (x.element == Element::Integer) result = apply(Kind::Trunc, result);
  if (x.element == Element::Bool)
    result = apply(Unary{Kind::Clip, 0, 1}, result);  // An empty set gives an infinity.
  return in.flag("keepdims", true) ? result : squeeze(result, axes);
}

Value log_sum_exp(const Value& x, const Shape& axes) {
  // Over time the greatest value is not known until the end, so float64's range must do instead.
  if (x.time && std::count(axes.begin(), axes.end(), x.time->axis) > 0) {
    return cast(apply(Kind::Log, sum(apply(Kind::Exp, cast(x, Element::Double)), axes)), x.element);
  }
  const Value greatest = apply(Unary{Kind::Clip, -3e38, 3e38}, reduce(Reduction::Max, x, axes));
  return apply(Kind::Log, sum(apply(Kind::Exp, x - greatest), axes)) + greatest;
}

Results arg_best(const Operands& in, bool largest) {
  const Index axis = in[0].axis(in.integer("axis", 0));
  const Value best = ranking(in[0], axis, 1, largest, in.flag("select_last_index"));
  return in.flag("keepdims", true) ? best : squeeze(best, {axis});
}

Results top_k(const Operands& in) {
  const Index axis = in[0].axis(in.integer("axis", -1));
  const Value best =
      ranking(in[0], axis, in.has(1) ? in[1].integer() : in.integer("k"), in.flag("largest", true), false);
  return {take_along_axis(in[0], best, axis), best};
}

Value log_add_exp(const Value& x, const Value& y) {
  const Value greater = apply(Unary{Kind::Clip, -3e38, 3e38}, apply(Binary::Max, x, y));
  return apply(Kind::Log, apply(Kind::Exp, x - greater) + apply(Kind::Exp, y - greater)) + greater;
}

/// Moves `x` on by `steps` along an axis, with the reduction's neutral number in the gap.
Value moved_on(const Value& x, Index axis, Index steps, Reduction reduction) {
  const Value fill = x.builder->scalar(neutral_of(reduction), x.element);
  return slice(pad(x, axis, static_cast<double>(steps), 0, PadMode::Constant, fill), axis, 0,
               static_cast<double>(-steps));
}

/// The sum, product or log-sum-exp of each position and all before it.
Value running(Reduction reduction, Value x, Index axis) {
  Builder& builder = *x.builder;
  if (x.has_time_on(axis)) {
    if (reduction == Reduction::LogSumExp) return running_log_sum_exp(x);
    x = with_plain_time(x);
    return along_time(x, make_running(reduction, meant_infinities(builder.graph(), x.node)), x.time->length);
  }
  if (reduction == Reduction::Sum)
    return builder.wrap(builder.add(make_prefix_sum(x.shape, axis), {builder.stored(x)}), x.element, x.shape,
                        x.time);
  // Each round doubles the number of positions that have been taken in.
  for (Index steps = 1; steps < x.shape[axis]; steps *= 2) {
    const Value earlier = moved_on(x, axis, steps, reduction);
    x = reduction == Reduction::Product ? x * earlier : log_add_exp(x, earlier);
  }
  return x;
}

Results cumulative(const Operands& in, Reduction reduction) {
  const Index axis = in[0].axis(in[1].integer());
  const auto flipped = [&](const Value& x) {
    return in.flag("reverse") ? slice(x, axis, -1, INT32_MIN, -1) : x;
  };
  const Value input = flipped(in[0]);
  const bool may_count = reduction == Reduction::Sum && input.has_time_on(axis);
  const std::optional<Value> known = may_count ? accumulate_positions(input) : std::nullopt;
  const Value x = known ? *known : running(reduction, input, axis);
  return flipped(in.flag("exclusive") ? moved_on(x, axis, 1, reduction) : x);
}

/// Before opset 13, Softmax and its kin work over every axis from theirs on.
Shape softmax_axes(const Operands& in) {
  const Index first = in[0].axis(in.integer("axis", in.opset < 13 ? 1 : -1));
  Shape axes;
  for (Index axis = first; axis < (in.opset < 13 ? in[0].rank() : first + 1); ++axis) axes.push_back(axis);
  return axes;
}

Results softmax(const Operands& in, bool logarithm) {
  const Shape axes = softmax_axes(in);
  if (in[0].pairs && !logarithm) return softmax_of_pairs(in[0], axes);
  const Value shifted = in[0] - reduce(Reduction::Max, in[0], axes);
  const Value powers = apply(Kind::Exp, shifted);
  return logarithm ? shifted - apply(Kind::Log, sum(powers, axes)) : powers / sum(powers, axes);
}

Results hardmax(const Operands& in) {
  const Shape axes = softmax_axes(in);
  const Value& x = in[0];
  Shape merged = x.shape;
  for (const Index axis : axes) {
    if (x.has_time_on(axis)) refuse_streaming("it ranks all the frames of the clip");
    if (axis != axes.front()) merged[axes.front()] *= std::exchange(merged[axis], 1);
  }
  const Value best = ranking(reshape_frames(x, merged, x.time), axes.front(), 1, true, false);
  const Value chosen =
      apply(Binary::Equal, best, axis_numbers(in.builder, x.rank(), axes.front(), merged[axes.front()]));
  return reshape_frames(cast(chosen, x.element), x.shape, x.time);
}

Shape spatial_axes(const Value& x) {
  require(x.rank() >= 2, "its input has no channel axis");
  Shape axes = identity_order(x.rank());
  axes.erase(axes.begin(), axes.begin() + 2);
  return axes;
}

}  // namespace

void add_reductions(OperatorTable& table) {
  const auto add = [&](const char* name, const Reducer& reducer) {
    table[name] = {kAtFlush, [=](const Operands& in) { return reduce_op(in, reducer); }};
  };
  const std::pair<const char*, Reduction> plain[] = {{"ReduceSum", Reduction::Sum},
                                                     {"ReduceMean", Reduction::Mean},
                                                     {"ReduceMax", Reduction::Max},
                                                     {"ReduceMin", Reduction::Min},
                                                     {"ReduceProd", Reduction::Product}};
  for (const auto& [name, kind] : plain)
    add(name, [reduction = kind](const Value& x, const Shape& axes) { return reduce(reduction, x, axes); });
  add("ReduceL1", [](const Value& x, const Shape& axes) { return sum(apply(Kind::Abs, x), axes); });
  add("ReduceL2", [](const Value& x, const Shape& axes) { return apply(Kind::Sqrt, sum(x * x, axes)); });
  add("ReduceSumSquare", [](const Value& x, const Shape& axes) { return sum(x * x, axes); });
  add("ReduceLogSum", [](const Value& x, const Shape& axes) { return apply(Kind::Log, sum(x, axes)); });
  add("ReduceLogSumExp", log_sum_exp);

  table["GlobalAveragePool"] = {
      kAtFlush, [](const Operands& in) { return reduce(Reduction::Mean, in[0], spatial_axes(in[0])); }};
  table["GlobalMaxPool"] = {
      kAtFlush, [](const Operands& in) { return reduce(Reduction::Max, in[0], spatial_axes(in[0])); }};
  table["GlobalLpPool"] = {
      kAtFlush, [](const Operands& in) {
        const auto p = static_cast<double>(in.integer("p", 2));
        return apply(Binary::Pow, sum(apply(Binary::Pow, apply(Kind::Abs, in[0]), p), spatial_axes(in[0])),
                     1 / p);
      }};
  table["ArgMax"] = {kNeedsWindow, [](const Operands& in) { return arg_best(in, true); }};
  table["ArgMin"] = {kNeedsWindow, [](const Operands& in) { return arg_best(in, false); }};
  table["TopK"] = {kNeedsWindow, top_k};
  table["Softmax"] = {
      "over the keys of attention, or as the weights of a sum over time; otherwise needs a window",
      [](const Operands& in) { return softmax(in, false); }};
  table["LogSoftmax"] = {kNeedsWindow, [](const Operands& in) { return softmax(in, true); }};
  table["Hardmax"] = {kNeedsWindow, hardmax};
  table["CumSum"] = {kRecurrent, [](const Operands& in) { return cumulative(in, Reduction::Sum); }};
  table["CumProd"] = {kRecurrent, [](const Operands& in) { return cumulative(in, Reduction::Product); }};
  table["LogCumSumExp"] = {kRecurrent, [](const Operands& in) {
                             return running(Reduction::LogSumExp, in[0], in[0].axis(in.integer("axis", 0)));
                           }};
}

}  // namespace pl::onnx
