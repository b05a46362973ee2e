#include "config/lowering/elementwise.h"

#include <algorithm>

#include "config/lowering/attention/scores.h"
#include "config/lowering/attention/softmax.h"
#include "config/lowering/movement.h"
#include "config/lowering/positions/positional.h"
#include "config/lowering/positions/stored_tables.h"
#include "config/lowering/statistics/running.h"
#include "config/lowering/time.h"
#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"
#include "ops/shape/indexing.h"
#include "ops/shape/rearrange.h"

namespace pl::lowering {
namespace {

/// More than the rounding of a Length.
constexpr double kSlack = 1e-9;

[[noreturn]] void refuse_length_arithmetic() {
  refuse_streaming("it computes with the length of the clip in a way that a stream cannot follow");
}

/// The sign of `x`: at the model's one length if it has one, and otherwise for every long clip. It may go
/// round with the length, as that of T mod 2 does.
Length sign_of(const Builder& builder, const Length& x) {
  const Unary sign{Unary::Kind::Sign};
  if (const auto fixed = builder.clip().fixed_length) return sign(x.at(*fixed));
  if (std::abs(x.slope()) > kSlack) return sign(x.slope());
  return min(max(x.ceil(), Length(0)), Length(1)) + max(min(x.floor(), Length(0)), Length(-1));
}

/// Notes if `x` begins on the other side of zero than the one where long clips leave it, as T - 100 does.
void note_crossing(Builder& builder, const Length& x) {
  if (builder.clip().fixed_length || std::abs(x.slope()) <= kSlack) return;
  const Length rising = x.slope() > 0 ? x : x * -1;
  // Each later period lies higher than the first.
  if (rising.of(Length::variable() + 1).range().first < -kSlack) builder.assume_long_clip();
}

Length lesser(Builder& builder, const Length& x, const Length& y) {
  note_crossing(builder, x - y);
  return min(x, y);
}

Length greater(Builder& builder, const Length& x, const Length& y) {
  return lesser(builder, x * -1, y * -1) * -1;
}

Length is_negative(Builder& builder, const Length& x) {
  // Zero is on the positive side here: 1 - T is negative for every clip but one.
  note_crossing(builder, x + 2 * kSlack);
  return max(sign_of(builder, x) * -1, Length(0));
}

Length truncated(Builder& builder, const Length& x) {
  if (x.floor() != x) note_crossing(builder, x);
  return x.slope() < 0 || (x.slope() == 0 && x.range().second <= 0) ? x.ceil() : x.floor();
}

Length quotient(const Length& x, const Length& y) {
  if (const auto divisor = y.constant(); divisor && *divisor != 0) return x / as_simple_fraction(*divisor);
  if (y.slope() == 0 || x != y * (x.slope() / y.slope())) refuse_length_arithmetic();
  return x.slope() / y.slope();
}

Length apply_to_lengths(Builder& builder, Binary function, const Length& x, const Length& y) {
  if (x.constant() && y.constant()) return pl::apply(function, *x.constant(), *y.constant());
  switch (function) {
    case Binary::Add: return x + y;
    case Binary::Sub: return x - y;
    case Binary::Mul:
      if (!x.constant() && !y.constant()) refuse_length_arithmetic();
      return x.constant() ? y * as_simple_fraction(*x.constant()) : x * as_simple_fraction(*y.constant());
    case Binary::Div: return quotient(x, y);
    case Binary::Mod: return x - apply_to_lengths(builder, Binary::Mul, quotient(x, y).floor(), y);
    case Binary::Fmod:
      return x - apply_to_lengths(builder, Binary::Mul, truncated(builder, quotient(x, y)), y);
    case Binary::Min: return lesser(builder, x, y);
    case Binary::Max: return greater(builder, x, y);
    case Binary::Equal: return Length(1) - is_negative(builder, x - y) - is_negative(builder, y - x);
    case Binary::Less: return is_negative(builder, x - y);
    case Binary::LessOrEqual: return Length(1) - is_negative(builder, y - x);
    default: refuse_length_arithmetic();
  }
}

Length apply_to_length(Builder& builder, const Unary& function, const Length& x) {
  if (x.constant()) return function(*x.constant());
  switch (function.kind) {
    case Unary::Kind::Neg: return x * -1;
    case Unary::Kind::Abs: return greater(builder, x, x * -1);
    case Unary::Kind::Floor: return x.floor();
    case Unary::Kind::Ceil: return x.ceil();
    case Unary::Kind::Trunc: return truncated(builder, x);
    case Unary::Kind::Relu: return greater(builder, x, 0);
    case Unary::Kind::Sign: return is_negative(builder, x * -1) - is_negative(builder, x);
    case Unary::Kind::Round:
      if (x.floor() == x) return x;
      [[fallthrough]];
    default: refuse_length_arithmetic();
  }
}

bool is_known(const Value& x) { return x.is_symbolic() || x.is_constant(); }

/// Whether the result for integers may have a fraction, which is then dropped.
bool truncates(Binary function, Element element) {
  return element == Element::Integer && (function == Binary::Div || function == Binary::Pow);
}

/// Values brought to one rank and one reading of time, and the layout that suits the largest signal.
struct Broadcast {
  explicit Broadcast(std::vector<Value> operands) : values(std::move(operands)) {
    Index rank = 0;
    for (const Value& value : values) {
      if (value.pairs) refuse_mask_from_signal();
      rank = std::max(rank, value.rank());
    }
    for (Value& value : values) value = with_rank(value, rank);
    if (values.size() == 2) {
      for (const int side : {0, 1}) values[side] = read_by_frame(values[side], values[1 - side]);
    }
    time = align_time(values);
    for (const Value& value : values) shape = broadcast(shape, value.shape);
    order =
        std::max_element(values.begin(), values.end(), [](const Value& a, const Value& b) {
          return std::pair(!a.has_constant_node(), a.size()) < std::pair(!b.has_constant_node(), b.size());
        })->order;
  }

  Value result(NodeId node, Element element) const {
    return values[0].builder->wrap(node, element, shape, time, order);
  }

  std::vector<Value> values;
  std::optional<TimeAxis> time;
  Shape shape;
  Shape order;
};

/// A choice between integers by a condition on the clip's length, written as arithmetic on Lengths. Exporters
/// round a quotient down in this way, by choosing between it and one less.
///
/// The condition may change with T, and two Lengths can be multiplied only if one is constant. So it
/// multiplies the difference of the two choices, which is 1 for T / 2 and T / 2 - 1. Two constants are masked
/// separately instead: one may be INT64_MAX, for "to the end", and the other would be lost in the
/// rounding of their difference.
Value choose_lengths(const Value& condition, const Value& if_true, const Value& if_false) {
  if (if_true.is_constant() && if_false.is_constant())
    return if_true * condition + if_false * logical_not(condition);
  return if_false + (if_true - if_false) * condition;
}

Value apply_to_formulas(Binary function, const Grid& grid, const Value& x) {
  return grid.map(*x.builder, is_comparison(function) ? Element::Bool : x.element,
                  [&](const std::vector<Formula>& in) {
                    const Formula result = apply(function, in[0], in[1]);
                    return truncates(function, x.element) ? apply(Unary{Unary::Kind::Trunc}, result) : result;
                  });
}

}  // namespace

Value apply(Unary function, const Value& x) {
  Builder& builder = *x.builder;
  if (has_scores(x)) return apply_to_scores(function, x);
  if (x.formulas)
    return Grid::of({x})->map(builder, x.element,
                              [&](const std::vector<Formula>& in) { return apply(function, in[0]); });
  if (x.is_symbolic()) {
    Lengths results;
    for (const Length& symbol : x.symbols) results.push_back(apply_to_length(builder, function, symbol));
    return builder.from_lengths(std::move(results), x.shape, x.element);
  }
  return builder.wrap(builder.add(make_activation(function), {builder.stored(x, x.order)}), x.element,
                      x.shape, x.time, x.order);
}

Value apply(Binary function, const Value& x, const Value& y) {
  Builder& builder = *x.builder;
  if (const std::optional<Value> step = continue_softmax(function, x, y)) return *step;
  if (has_scores(x) || has_scores(y)) return apply_to_scores(function, x, y);
  if (const std::optional<Grid> grid = as_grid({x, y})) return apply_to_formulas(function, *grid, x);
  const Broadcast operands({x, y});
  Value result;
  if ((x.is_symbolic() || y.is_symbolic()) && is_known(x) && is_known(y)) {
    Lengths results = expand(operands.values[0], operands.shape).lengths();
    const Lengths others = expand(operands.values[1], operands.shape).lengths();
    for (std::size_t i = 0; i < results.size(); ++i)
      results[i] = apply_to_lengths(builder, function, results[i], others[i]);
    result = builder.from_lengths(std::move(results), operands.shape, x.element);
  } else {
    const NodeId first = builder.stored(operands.values[0], operands.order);
    const NodeId second = builder.stored(operands.values[1], operands.order, x.element);
    const std::optional<NodeId> recurrence =
        function == Binary::Add ? add_as_log_recurrence(builder, first, second) : std::nullopt;
    result = operands.result(
        recurrence ? *recurrence : builder.add(make_arithmetic(function), {first, second}), x.element);
  }
  if (is_comparison(function)) result.element = Element::Bool;
  return truncates(function, x.element) ? apply(Unary::Kind::Trunc, result) : result;
}

Value cast(const Value& x, Element element) {
  if (x.element == element) return x;
  if (element == Element::Bool) return logical_not(apply(Binary::Equal, x, 0));
  Value result = element == Element::Integer && x.element != Element::Bool ? apply(Unary::Kind::Trunc, x) : x;
  // A constant is rounded now, so that every reader sees the same number.
  if (result.is_constant()) {
    const NodeId rounded = x.builder->stored(result, identity_order(x.rank()), element);
    return x.builder->wrap(rounded, element, x.shape);
  }
  result.element = element;
  return result;
}

Value logical_not(const Value& x) { return apply(Binary::Equal, x, 0); }

Value where(const Value& condition, const Value& if_true, const Value& if_false) {
  Builder& builder = *condition.builder;
  if (has_scores(if_true) || has_scores(if_false)) return where_with_scores(condition, if_true, if_false);
  if (const std::optional<Grid> grid = as_grid({condition, if_true, if_false}))
    return grid->map(builder, if_true.element,
                     [](const std::vector<Formula>& in) { return select(in[0], in[1], in[2]); });
  if (condition.is_symbolic() && if_true.element == Element::Integer && is_known(if_true) &&
      is_known(if_false))
    return choose_lengths(condition, if_true, if_false);
  Broadcast operands({condition, if_true, if_false});
  std::vector<Value>& values = operands.values;
  if (condition.is_constant()) {
    const Tensor chosen = values[0].tensor().broadcast_to(operands.shape);
    return rearrange({values[1], values[2]}, operands.time, [&](const std::vector<Tensor>& options) {
      Tensor sources = options[1].broadcast_to(operands.shape).copy();
      const Tensor first = options[0].broadcast_to(operands.shape);
      for (Index i = 0; i < sources.size(); ++i) {
        if (chosen.at(i) != 0) sources.set(i, first.at(i));
      }
      return sources;
    });
  }
  std::vector<NodeId> inputs;
  for (const Value& value : values)
    inputs.push_back(builder.stored(expand(value, operands.shape), operands.order, if_true.element));
  return operands.result(builder.add(make_where(element_count(operands.shape)), inputs), if_true.element);
}

}  // namespace pl::lowering
