#include "config/lowering/attention/pairs.h"

#include <algorithm>

#include "config/lowering/attention/relative.h"
#include "config/lowering/attention/scores.h"
#include "config/lowering/movement.h"
#include "config/lowering/positions/positional.h"
#include "config/lowering/time.h"

namespace pl::lowering {
namespace {

/// `moved`, which has the formulas of `x` after some move, with the scores of `x` after that move too. `move`
/// does it to a signal that has one more axis.
Value with_moved_scores(const Value& moved, const Value& x, const std::function<Value(const Value&)>& move) {
  if (!has_scores(x)) return moved;
  Scores scores = *x.pairs->scores;
  if (scores.factors) {
    for (Value& factor : *scores.factors) factor = move(factor);
  }
  for (RelativeTerm& term : scores.relative) term = term.then(move);
  return with_scores(moved, std::move(scores));
}

/// A model exported for one length gives the two time axes as numbers. They are taken to stay last.
void restore_lengths(const Value& x, Lengths& dimensions) {
  const std::optional<Frames> fixed = x.builder->clip().fixed_length;
  if (!fixed || x.time->axis != x.rank() - 2 || dimensions.size() < 2) return;
  for (auto size = dimensions.end() - 2; const TimeAxis& time : time_axes(x)) {
    if (size->constant() == time.length.at(*fixed)) *size = time.length;
    ++size;
  }
}

}  // namespace

Formulas seen_from(const Value& x, Index axis) {
  Formulas formulas = *x.formulas;
  if (axis == x.time->axis) return formulas;
  for (Formula& formula : formulas)
    formula = formula.at(Formula::frame(1, x.time->length), Formula::frame(0, x.pairs->second.length));
  return formulas;
}

Value transpose_pairs(const Value& value, const Shape& order) {
  if (order == identity_order(value.rank())) return value;
  const Value x = finish_shift(value);
  std::vector<TimeAxis> times = time_axes(x);
  for (TimeAxis& time : times) time.axis = inverse_order(order)[time.axis];
  const bool swaps = times[0].axis > times[1].axis;
  const Value moved =
      rearrange_formulas({x}, {}, [&](const std::vector<Tensor>& in) { return in[0].transposed(order); });
  Formulas formulas = seen_from(moved, swaps ? moved.pairs->second.axis : moved.time->axis);
  if (swaps) std::swap(times[0], times[1]);
  const Shape longer = concatenated(order, Shape{x.rank()});
  const Value result =
      with_moved_scores(from_formulas(*x.builder, std::move(formulas), moved.shape, times, x.element), x,
                        [=](const Value& part) { return transpose(part, longer); });
  if (!swaps || !has_scores(x)) return result;
  Scores scores = *result.pairs->scores;
  if (scores.factors) std::swap((*scores.factors)[0], (*scores.factors)[1]);
  if (scores.key_side) scores.key_side = 1 - *scores.key_side;
  return with_scores(result, std::move(scores));
}

Value expand_pairs(const Value& value, const Shape& shape) {
  const Value x = finish_shift(value);
  if (shape[x.time->axis] != 1 || shape[x.pairs->second.axis] != 1) refuse_pairs();
  const Value moved =
      rearrange_formulas({x}, {}, [&](const std::vector<Tensor>& in) { return in[0].broadcast_to(shape); });
  return with_moved_scores(moved, x,
                           [=](const Value& part) { return expand(part, concatenated(shape, Shape{1})); });
}

Value reshape_pair_frames(const Value& x, const Shape& shape, Index first, Index second) {
  if (shape == x.shape && first == x.time->axis && second == x.pairs->second.axis) return x;
  const bool keeps_order = element_count(shape) == x.size() &&
                           element_count(shape, 0, first) == element_count(x.shape, 0, x.time->axis) &&
                           element_count(shape, 0, second) == element_count(x.shape, 0, x.pairs->second.axis);
  if (!keeps_order) refuse_pairs();
  const Value source = finish_shift(x);
  Value moved = source;
  moved.shape = shape;
  moved.order = identity_order(std::ssize(shape));
  moved.time->axis = first;
  moved.pairs->second.axis = second;
  return with_moved_scores(moved, source, [=, old_first = x.time->axis](const Value& part) {
    return reshape_frames(part, concatenated(shape, Shape{part.shape.back()}),
                          TimeAxis{part.has_time_on(old_first) ? first : second, part.time->length});
  });
}

Value reshape_pairs(const Value& x, Lengths dimensions, std::optional<Index> unknown) {
  restore_lengths(x, dimensions);
  if (unknown) dimensions[*unknown] = 1;
  Shape shape;
  Shape axes;
  for (const Length& size : dimensions) {
    if (!size.constant()) axes.push_back(std::ssize(shape));
    shape.push_back(size.constant() ? fixed_size(size) : 1);
  }
  const Length rows = x.time->length;
  const Length columns = x.pairs->second.length;
  if (unknown && axes.size() == 1) {
    dimensions[*unknown] = dimensions[axes[0]] == rows ? columns : rows;
    axes.insert(*unknown < axes[0] ? axes.begin() : axes.end(), *unknown);
  } else if (unknown) {
    shape[*unknown] = x.size() / std::max<Index>(element_count(shape), 1);
  }
  if (axes.size() != 2) refuse_pairs();
  if (dimensions[axes[0]] == rows && dimensions[axes[1]] == columns)
    return reshape_pair_frames(x, shape, axes[0], axes[1]);

  const bool swaps_lengths = dimensions[axes[0]] == columns && dimensions[axes[1]] == rows;
  if (!swaps_lengths || shape != x.shape || axes[0] != x.rank() - 2) refuse_pairs();
  return shift_by_reshaping(x);
}

}  // namespace pl::lowering
