#include "config/lowering/positions/along_time.h"

#include <algorithm>

#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/positions/positional.h"

namespace pl::lowering {
namespace {

/// Larger tensors than this are not masks, and are better off as signals.
constexpr Index kMostFormulas = 4096;
/// A constant of more frames than this, joined to a tensor along time, would make too long a formula.
constexpr Index kMostJoinedFrames = 16;
/// Enough for the positions of a fade that is several seconds of audio long.
constexpr Index kMostSlicedNumbers = 1 << 18;

bool has_plain_positions(const Value& x, Index axis) {
  if (!is_positional(x) || !x.has_time_on(axis) || x.shape[axis] != 1) return false;
  const bool may_be_weight = x.builder->is_tracing() && x.element == Element::Float;
  return x.formulas || (x.size() <= kMostFormulas && !may_be_weight);
}

/// A positional tensor whose time axis is about to get another length.
class Resampled {
 public:
  Resampled(const Value& x, Index axis, const Length& length)
      : x_(x),
        times_(time_axes(x)),
        which_(times_[0].axis == axis ? 0 : 1),
        old_length_(times_[which_].length) {
    times_[which_].length = length;
    for (int n = 0; n < std::ssize(times_); ++n) frames_[n] = Formula::frame(n, times_[n].length);
  }

  /// The frame number along the new axis.
  const Formula& frame() const { return frames_[which_]; }

  /// An element of the old tensor, at this position along the old axis.
  Formula read(const Formula& element, const Formula& position) const {
    return which_ == 0 ? element.at(position, frames_[1]) : element.at(frames_[0], position);
  }
  /// The same, or `fill` if the position is outside that axis.
  Formula read_padded(const Formula& element, const Formula& position, double fill) const {
    const Formula is_inside = apply(Binary::Min, apply(Binary::LessOrEqual, 0, position),
                                    apply(Binary::Less, position, Formula(old_length_)));
    return select(is_inside, read(element, position), fill);
  }

  std::optional<Value> result(Formulas formulas, const Shape& shape) const {
    const Value y = from_formulas(*x_.builder, std::move(formulas), shape, times_, x_.element);
    return y.reads_length() && !x_.reads_length() && !x_.pairs ? std::nullopt : std::optional(y);
  }

 private:
  const Value& x_;
  std::vector<TimeAxis> times_;
  int which_;
  Length old_length_;
  std::array<Formula, 2> frames_;
};

/// A fixed number of positions, as a tensor with no time axis.
std::optional<Value> few_positions(const Value& x, const Length& start, Index count, Index step) {
  if (count < 1 || count > kMostSlicedNumbers / std::max<Index>(x.size(), 1) || x.pairs) return std::nullopt;
  const Formulas elements = formulas_of(x);
  Formulas formulas;
  for (Index n = 0; n < count; ++n) {
    for (const Formula& element : elements) {
      formulas.push_back(element.at(Formula(start + static_cast<double>(n * step))));
      if (!formulas.back().as_length()) return std::nullopt;
    }
  }
  const Value stacked =
      from_formulas(*x.builder, std::move(formulas), concatenated({count}, x.shape), {}, x.element);
  return move_axis(squeeze(stacked, {x.time->axis + 1}), 0, x.time->axis);
}

}  // namespace

std::optional<Value> slice_positions(const Value& x, Index axis, const Length& start, const Length& end,
                                     Index step) {
  if (!has_plain_positions(x, axis)) return std::nullopt;
  if (start == Length(0) && end == Length(1) && !x.pairs) return few_positions(x, 0, 1, 1);
  const Length count = ((min(end, x.dimension(axis)) - start) / static_cast<double>(step)).ceil();
  const bool is_near_an_end = start.constant() >= 0.0 || (x.dimension(axis) - start).constant() > 0.0;
  if (count.constant() && is_near_an_end && !x.builder->clip().fixed_length)
    return few_positions(x, start, as_setting(*count.constant()), step);
  // A start that follows the clip's length may be negative for a short clip, and would then count from its
  // end.
  if (!(start.constant() >= 0.0) || count.slope() <= 0) return std::nullopt;

  const Resampled y(x, axis, count);
  Formulas formulas = formulas_of(x);
  for (Formula& formula : formulas)
    formula = y.read(formula, Formula(start) + y.frame() * static_cast<double>(step));
  return y.result(std::move(formulas), x.shape);
}

std::optional<Value> reverse_positions(const Value& x, Index axis) {
  if (!has_plain_positions(x, axis)) return std::nullopt;
  const Resampled y(x, axis, x.dimension(axis));
  Formulas formulas = formulas_of(x);
  for (Formula& formula : formulas) formula = y.read(formula, Formula(x.dimension(axis) - 1) - y.frame());
  return from_formulas(*x.builder, std::move(formulas), x.shape, time_axes(x), x.element);
}

std::optional<Value> pad_positions(const Value& x, Index axis, const Length& before, const Length& after,
                                   double fill) {
  if (!has_plain_positions(x, axis) || !before.constant() || after.slope() != 0) return std::nullopt;
  const Resampled y(x, axis, x.dimension(axis) + before + after);
  Formulas formulas = formulas_of(x);
  for (Formula& formula : formulas) formula = y.read_padded(formula, y.frame() - Formula(before), fill);
  return y.result(std::move(formulas), x.shape);
}

std::optional<Value> concat_positions(const std::vector<Value>& parts, Index axis) {
  const Value& last = parts.back();
  if (!has_plain_positions(last, axis) || last.pairs) return std::nullopt;
  std::vector<Formulas> leading;
  for (const Value& fixed : std::span(parts).first(parts.size() - 1)) {
    if (fixed.time || !is_positional(fixed) || std::ssize(leading) + fixed.shape[axis] > kMostJoinedFrames)
      return std::nullopt;
    for (Index t = 0; t < fixed.shape[axis]; ++t) {
      const Value frame = part(fixed, axis, t, t + 1);
      if (frame.shape != last.shape) return std::nullopt;
      leading.push_back(formulas_of(frame));
    }
  }
  const auto count = static_cast<double>(leading.size());
  const Resampled y(last, axis, last.dimension(axis) + count);
  Formulas formulas = formulas_of(last);
  for (std::size_t n = 0; n < formulas.size(); ++n) {
    formulas[n] = y.read(formulas[n], y.frame() - count);
    for (Index t = std::ssize(leading) - 1; t >= 0; --t)
      formulas[n] =
          select(apply(Binary::LessOrEqual, y.frame(), static_cast<double>(t)), leading[t][n], formulas[n]);
  }
  return y.result(std::move(formulas), last.shape);
}

std::optional<Value> unfold_positions(const Value& x, Index axis, const Window& window) {
  if (!has_plain_positions(x, axis) || x.pairs || window.taps > kMostFormulas / std::max<Index>(x.size(), 1))
    return std::nullopt;
  const Resampled y(x, axis, x.time->length.through(window));
  Formulas formulas;
  for (const Formula& element : formulas_of(x)) {
    for (Frames tap = 0; tap < window.taps; ++tap) {
      const auto offset = static_cast<double>(tap * window.dilation - window.pad_before);
      formulas.push_back(y.read_padded(element, y.frame() * static_cast<double>(window.stride) + offset, 0));
    }
  }
  const std::optional<Value> taps_last =
      y.result(std::move(formulas), concatenated(x.shape, Shape{window.taps}));
  return taps_last ? std::optional(move_axis(*taps_last, x.rank(), axis + 1)) : std::nullopt;
}

std::optional<Value> accumulate_positions(const Value& x) {
  if (!x.has_constant_node() || !has_plain_positions(x, x.time->axis)) return std::nullopt;
  return x * (positions_along(x, x.time->axis) + 1);
}

std::optional<Value> reduce_pairs(Reduction reduction, const Value& x, Index axis) {
  const std::vector<TimeAxis> times = time_axes(x);
  const bool finds_extreme = reduction == Reduction::Min || reduction == Reduction::Max;
  if (!is_positional(x) || !finds_extreme || times[0].length != times[1].length) return std::nullopt;
  const Formula frame = Formula::frame(0, times[0].length);
  Formulas formulas = formulas_of(x);
  for (Formula& formula : formulas) {
    const Range range = formula.range();
    formula = formula.at(frame, frame);
    if (formula.constant() != (reduction == Reduction::Min ? range.least : range.greatest))
      return std::nullopt;
  }
  return from_formulas(*x.builder, std::move(formulas), x.shape, {times[times[0].axis == axis ? 1 : 0]},
                       x.element);
}

}  // namespace pl::lowering
