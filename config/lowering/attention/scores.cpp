#include "config/lowering/attention/scores.h"

#include <algorithm>
#include <cmath>

#include "config/lowering/attention/band.h"
#include "config/lowering/attention/relative.h"
#include "config/lowering/attention/softmax.h"
#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/positions/positional.h"
#include "config/lowering/time.h"

namespace pl::lowering {
namespace {

/// The positional part of scores, alone.
Value bias_of(Value x) {
  if (x.pairs) x.pairs->scores.reset();
  return x;
}

/// The scores of `x`, broadcast to `bias` and with that as their formulas.
Value with_bias(const Value& x, const Value& bias) {
  const Value wide = expand(x, bias.shape);
  // Broadcasting cuts an axis to the shorter of two lengths, but keys cannot be cut here.
  if (wide.dimensions() != bias.dimensions()) refuse_pairs();
  Value result = with_scores(bias, *wide.pairs->scores);
  result.element = x.element;
  return result;
}

std::optional<double> sole_number(const Value& x) {
  if (!x.is_constant() || x.size() != 1) return std::nullopt;
  return x.number();
}

/// Two products add up to one, of their factors side by side.
void add_products(Scores& sum, const Scores& more) {
  if (!more.factors) return;
  if (!sum.factors) {
    sum.factors = more.factors;
    sum.scale = more.scale;
    sum.cap = more.cap;
    return;
  }
  if (sum.cap || more.cap) refuse_pairs();
  auto& [a, b] = *sum.factors;
  const Index depth = a.rank() - 1;
  a = concat({a * sum.scale, (*more.factors)[0] * more.scale}, depth);
  b = concat({b, (*more.factors)[1]}, depth);
  sum.scale = 1;
}

Value add_to_scores(const Value& x, const Value& y) {
  if (is_weights(x) || is_weights(y)) refuse_pairs();
  if (!has_scores(y) && !is_positional(y)) refuse_mask_from_signal();
  const Value left = finish_shift(x);
  const Value right = finish_shift(y);
  const Value bias = bias_of(left) + bias_of(right);
  const Value sum = with_bias(left, bias);
  if (!has_scores(y)) return sum;

  Scores scores = *sum.pairs->scores;
  const Scores more = *with_bias(right, bias).pairs->scores;
  if (scores.caps_relative || more.caps_relative || more.key_side) refuse_pairs();
  add_products(scores, more);
  scores.relative.insert(scores.relative.end(), more.relative.begin(), more.relative.end());
  spend_work(static_cast<double>(scores.relative.size()) * cost::kObject);
  return with_scores(sum, std::move(scores));
}

Value scale_scores(const Value& x, double factor) {
  if (!std::isfinite(factor)) refuse_pairs();
  Scores scores = *x.pairs->scores;
  scores.scale *= factor;
  if (scores.cap) scores.cap = factor == 0 ? 1 : *scores.cap * std::abs(factor);
  for (RelativeTerm& term : scores.relative)
    term = term.then([=](const Value& value) { return value * factor; });
  return with_scores(bias_of(x) * factor, std::move(scores));
}

/// A factor for each head, or for each frame of one side, goes into that side's half of the product.
Value multiply_scores(const Value& value, const Value& y) {
  const Value x = with_rank(finish_shift(value), y.rank());
  const Value factor = with_rank(y, x.rank());
  const bool keeps_bias = is_positional(y) || !has_bias(x);
  if (y.pairs || !keeps_bias || x.pairs->scores->key_side || x.pairs->scores->cap ||
      (y.time && !x.pairs->scores->relative.empty()))
    refuse_pairs();
  for (const TimeAxis& time : time_axes(x)) {
    if (factor.shape[time.axis] != 1) refuse_pairs();
  }
  if (factor.time && !x.has_time_on(factor.time->axis)) refuse_pairs();

  const Value result =
      with_bias(x, is_positional(y) ? bias_of(x) * factor : expand(bias_of(x), factor.shape));
  Scores scores = *result.pairs->scores;
  const Value column = unsqueeze(factor, {factor.rank()});
  if (scores.factors) {
    Value& side = (*scores.factors)[factor.has_time_on(x.pairs->second.axis) ? 1 : 0];
    side = side * column;
  }
  for (RelativeTerm& term : scores.relative)
    term = term.then([=](const Value& part) { return part * column; });
  return with_scores(result, std::move(scores));
}

/// A bias that comes before the cap hides no key, so it is not a part of the mask. It becomes a relative
/// term.
Value cap_scores(const Value& value) {
  const Value x = finish_shift(value);
  Scores scores = *x.pairs->scores;
  if (scores.cap || scores.key_side) refuse_pairs();
  if (has_bias(x)) scores.relative.push_back(term_of_bias(bias_of(x)));
  scores.cap = 1;
  scores.caps_relative = !scores.relative.empty();
  return make_scores(*x.builder, x.shape, time_axes(x), x.element, std::move(scores));
}

Value hide_keys_unless(const Value& seen, const Value& scores, const Shape& shape = {}) {
  const Value hidden = expand(scores.builder->scalar(-kUnbounded, scores.element), shape);
  return with_bias(scores, where(seen, bias_of(scores), hidden));
}

/// Zeroing a power before the powers are summed is one more way to hide its key.
Value mask_powers(const Value& powers, const Value& mask) {
  const Formulas factors = formulas_of(mask);
  if (!std::all_of(factors.begin(), factors.end(), std::mem_fn(&Formula::is_boolean))) refuse_pairs();
  return hide_keys_unless(mask, powers);
}

/// Models often zero the weights that their mask has already hidden. `keeps` is 1 where a weight stays as it
/// is.
Value keep_weights(const Value& weights, const Value& keeps) {
  const std::optional<Grid> grid = Grid::of({bias_of(weights), keeps});
  if (!grid || grid->shape != weights.shape) refuse_pairs();
  for (std::size_t i = 0; i < grid->operands[0].size(); ++i) {
    if (!holds_where_visible(grid->operands[1][i], grid->operands[0][i]))
      refuse_streaming("it changes attention's weights after the softmax");
  }
  return weights;
}

}  // namespace

void refuse_mask_from_signal() {
  refuse_streaming("it relates every frame to every other, by a mask or a bias that depends on the signal");
}

RelativeTerm RelativeTerm::then(const std::function<Value(const Value&)>& function) const {
  constexpr int kDeepest = 100;
  if (depth >= kDeepest) refuse_pairs();
  return {[inner = at, function](Stretch distances) { return function(inner(distances)); }, depth + 1};
}

bool has_bias(const Value& x) {
  return std::any_of(x.formulas->begin(), x.formulas->end(), [](const Formula& bias) { return bias != 0; });
}

Value with_scores(Value x, Scores scores) {
  x.pairs->scores = std::make_shared<const Scores>(std::move(scores));
  return x;
}

Value make_scores(Builder& builder, const Shape& shape, const std::vector<TimeAxis>& times, Element element,
                  Scores scores) {
  // A window has ends of its own, so its attention is not a part of the stream's.
  if (builder.clip().in_window || element == Element::Integer || element_count(shape) == 0) refuse_pairs();
  return with_scores(from_formulas(builder, Formulas(element_count(shape)), shape, times, element),
                     std::move(scores));
}

Value apply_to_scores(const Unary& function, const Value& x) {
  // Weights are NaN only for a query that sees no key, and `read_band` refuses that.
  if (is_weights(x) && function.kind == Unary::Kind::IsNan)
    return from_formulas(*x.builder, Formulas(x.size()), x.shape, time_axes(x), x.element);
  if (is_weights(x)) refuse_pairs();
  if (function.kind == Unary::Kind::Neg) return scale_scores(x, -1);
  if (function.kind == Unary::Kind::Exp) return powers_of_scores(x);
  if (function.kind != Unary::Kind::Tanh) refuse_pairs();
  return cap_scores(x);
}

Value apply_to_scores(Binary function, const Value& x, const Value& y) {
  if (function == Binary::Sub) return apply_to_scores(Binary::Add, x, apply(Unary::Kind::Neg, y));
  const bool commutes = function == Binary::Add || function == Binary::Mul;
  if (!has_scores(x) && commutes) return apply_to_scores(function, y, x);
  if (function == Binary::Add) return add_to_scores(x, y);
  if (has_scores(y)) refuse_pairs();

  const std::optional<double> number = sole_number(y);
  // Some models clamp the scores to float32's least number, in case two masks have added up to minus
  // infinity.
  if (function == Binary::Max && number && *number <= -1e38) return with_rank(x, y.rank());
  if (function != Binary::Mul && function != Binary::Div) refuse_pairs();
  if (is_weights(x)) {
    if (!is_positional(y)) refuse_mask_from_signal();
    if (is_at(Scores::Stage::Powers, x) && function == Binary::Mul) return mask_powers(x, y);
    return keep_weights(x, apply(Binary::Equal, y, 1));
  }
  if (number) return with_rank(scale_scores(x, function == Binary::Mul ? *number : 1 / *number), y.rank());
  return multiply_scores(x, function == Binary::Mul ? y : apply(Unary::Kind::Reciprocal, y));
}

Value where_with_scores(const Value& condition, const Value& if_true, const Value& if_false) {
  if (!is_positional(condition)) refuse_mask_from_signal();
  if (!has_scores(if_true)) return where_with_scores(logical_not(condition), if_false, if_true);
  if (!is_positional(if_false)) refuse_pairs();
  if (is_weights(if_true)) {
    if (!sole_number(if_false) || if_false.number() != 0) refuse_pairs();
    return is_at(Scores::Stage::Powers, if_true) ? hide_keys_unless(condition, if_true)
                                                 : keep_weights(if_true, condition);
  }
  for (const Formula& fill : formulas_of(if_false)) {
    if (!(fill.range().greatest <= kHidingBias))
      refuse_streaming("it fills scores with a number above -1000, which leaves every key some weight");
  }
  return hide_keys_unless(condition, finish_shift(if_true), if_false.shape);
}

}  // namespace pl::lowering
