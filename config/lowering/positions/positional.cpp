#include "config/lowering/positions/positional.h"

#include <algorithm>

#include "config/lowering/movement.h"
#include "config/lowering/positions/tables.h"
#include "config/lowering/time.h"
#include "ops/shape/rearrange.h"

namespace pl::lowering {
namespace {

/// The time axes of all the values, each as long as its shortest. Nothing if two frame one axis differently.
std::optional<std::vector<TimeAxis>> common_time_axes(const std::vector<Value>& values) {
  std::map<Index, TimeAxis> times;
  std::map<Index, std::pair<Index, Index>> framings;
  for (const Value& value : values) {
    for (const TimeAxis& time : time_axes(value)) {
      if (value.fits_any_framing()) continue;
      const std::pair framing(value.shape[time.axis], time.inner);
      if (framings.emplace(time.axis, framing).first->second != framing) return std::nullopt;
      TimeAxis& common = times.emplace(time.axis, time).first->second;
      common.length = min(common.length, time.length);
    }
  }
  for (const Value& value : values) {
    if (value.time && value.fits_any_framing()) times.emplace(value.time->axis, *value.time);
  }
  std::vector<TimeAxis> all;
  for (const auto& [axis, time] : times) all.push_back(time);
  const auto is_folded = [](const auto& framing) { return framing.second.first != 1; };
  if (all.size() > 2 || (all.size() == 2 && std::any_of(framings.begin(), framings.end(), is_folded)))
    refuse_streaming("it spreads time over more than one axis");
  return all;
}

/// A model exported for one length stores what depends on positions as a constant, with a place for each
/// frame.
Value without_fixed_time(Value x, const std::vector<TimeAxis>& times) {
  const auto is_spelt_out = [&](const TimeAxis& time) {
    return !x.has_time_on(time.axis) && x.shape[time.axis] != 1;
  };
  const std::optional<Frames> fixed = x.builder->clip().fixed_length;
  if (times.size() == 2 && x.is_constant() && fixed) {
    const auto covers = [&](const TimeAxis& time) {
      return is_spelt_out(time) && x.shape[time.axis] == time.length.frames_at(*fixed);
    };
    if (covers(times[0]) && covers(times[1])) return read_matrix(x, times[0], times[1]);
  }
  for (const TimeAxis& time : times) {
    if (is_spelt_out(time)) x = without_repeats(x, time.axis);
  }
  return x;
}

}  // namespace

bool is_positional(const Value& x) {
  if (x.pairs) return !x.pairs->scores;
  return x.formulas || x.is_symbolic() || x.has_constant_node() ||
         (!x.time && x.builder->known_value(x.node));
}

Formulas formulas_of(const Value& x) {
  if (x.formulas) return *x.formulas;
  if (x.is_symbolic()) {
    Formulas all;
    for (const Length& length : x.symbols) all.emplace_back(length);
    return all;
  }
  if (!x.has_constant_node()) return {*x.builder->known_value(x.node)};
  const std::vector<double> numbers = x.framewise().tensor().to_vector();
  return {numbers.begin(), numbers.end()};
}

std::vector<TimeAxis> time_axes(const Value& x) {
  if (x.pairs) return {*x.time, x.pairs->second};
  return x.time ? std::vector{*x.time} : std::vector<TimeAxis>{};
}

Value from_formulas(Builder& builder, Formulas formulas, const Shape& shape,
                    const std::vector<TimeAxis>& times, Element element) {
  Value result{
      .builder = &builder, .element = element, .shape = shape, .order = identity_order(std::ssize(shape))};
  const auto all = [&](const auto& test) { return std::all_of(formulas.begin(), formulas.end(), test); };
  if (times.size() < 2 && all([](const Formula& x) { return x.constant().has_value(); })) {
    CountedVector<double> numbers;
    numbers.reserve(formulas.size());
    for (const Formula& formula : formulas) numbers.push_back(formula.offset());
    result = builder.constant(Tensor(shape, numbers), element);
  } else if (times.empty()) {
    if (!all([](const Formula& x) { return x.as_length().has_value(); }))
      refuse_streaming("it computes with the length of the clip in a way that a stream cannot follow");
    for (const Formula& formula : formulas) result.symbols.push_back(*formula.as_length());
  } else {
    result.formulas = std::make_shared<const Formulas>(std::move(formulas));
  }
  if (!times.empty()) result.time = times[0];
  if (times.size() == 2) result.pairs = Pairs{times[1]};
  return result;
}

Value positions_along(const Value& x, Index axis) {
  Shape line(x.rank(), 1);
  line[axis] = x.shape[axis];
  for (const TimeAxis& time : time_axes(x)) {
    if (time.axis != axis) continue;
    // Element n of a frame is [outer, inner], and time lies between the two.
    const auto inner = static_cast<double>(time.inner);
    Formulas numbers;
    for (Index n = 0; n < line[axis]; ++n) {
      const Index outer = n / time.inner;
      const Formula frame =
          Formula(time.length * static_cast<double>(outer)) + Formula::frame(0, time.length);
      numbers.push_back(frame * inner + static_cast<double>(n % time.inner));
    }
    return from_formulas(*x.builder, std::move(numbers), line, {time}, Element::Integer);
  }
  return x.builder->constant(positions(line), Element::Integer);
}

std::optional<Grid> Grid::of(std::vector<Value> values) {
  Index rank = 0;
  for (const Value& value : values) rank = std::max(rank, value.rank());
  for (Value& value : values) value = with_rank(value, rank);
  std::optional<std::vector<TimeAxis>> common = common_time_axes(values);
  if (!common) return std::nullopt;

  Grid grid{.times = std::move(*common)};
  for (Value& value : values) {
    value = without_fixed_time(value, grid.times);
    grid.shape = broadcast(grid.shape, value.shape);
  }
  for (const Value& value : values) {
    Formulas own = formulas_of(value);
    if (value.formulas && value.time->axis != grid.times[0].axis) {
      const Formula second = Formula::frame(1, value.time->length);
      for (Formula& formula : own) formula = formula.at(second);
    }
    Formulas& spread = grid.operands.emplace_back();
    spread.reserve(element_count(grid.shape));
    for_each_offset(grid.shape, broadcast_strides(value.shape, grid.shape),
                    [&](Index at) { spread.push_back(own[at]); });
  }
  return grid;
}

Value Grid::map(Builder& builder, Element element,
                const std::function<Formula(const std::vector<Formula>&)>& function) const {
  Formulas results;
  results.reserve(element_count(shape));
  std::vector<Formula> arguments(operands.size());
  for (Index i = 0; i < element_count(shape); ++i) {
    for (std::size_t n = 0; n < operands.size(); ++n) arguments[n] = operands[n][i];
    results.push_back(function(arguments));
  }
  return from_formulas(builder, std::move(results), shape, times, element);
}

std::optional<Grid> as_grid(const std::vector<Value>& operands) {
  const auto any = [&](const auto& test) { return std::any_of(operands.begin(), operands.end(), test); };
  if (any([](const Value& x) { return !is_positional(x); })) return std::nullopt;
  std::set<Index> axes_from_end;
  for (const Value& x : operands) {
    for (const TimeAxis& time : time_axes(x)) axes_from_end.insert(x.rank() - time.axis);
  }
  if (axes_from_end.size() < 2) {
    if (axes_from_end.empty() || !any([](const Value& x) { return !x.has_constant_node(); }))
      return std::nullopt;
    // Training follows weights from node to node, and would lose one that went into a formula.
    const auto may_be_weight = [](const Value& x) {
      return x.element == Element::Float && x.has_constant_node();
    };
    if (operands[0].builder->is_tracing() && any(may_be_weight)) return std::nullopt;
  }
  return Grid::of(operands);
}

Value rearrange_formulas(const std::vector<Value>& inputs, const std::optional<TimeAxis>& time,
                         const std::function<Tensor(const std::vector<Tensor>&)>& move) {
  std::vector<TimeAxis> times = time ? std::vector{*time} : std::vector<TimeAxis>{};
  const auto paired =
      std::find_if(inputs.begin(), inputs.end(), [](const Value& x) { return x.pairs.has_value(); });
  if (paired != inputs.end()) times = time_axes(*paired);
  Formulas all;
  std::vector<Tensor> numbered;
  for (const Value& input : inputs) {
    const auto shares = [&](const TimeAxis& axis) { return input.has_time_on(axis.axis); };
    if (paired != inputs.end() && input.formulas && !std::all_of(times.begin(), times.end(), shares))
      refuse_pairs();
    numbered.push_back(positions(input.shape, std::ssize(all)));
    for (Formula& formula : formulas_of(input)) all.push_back(std::move(formula));
  }
  const Tensor sources = move(numbered);
  Formulas moved;
  moved.reserve(sources.size());
  for (const double source : sources.to_vector()) moved.push_back(all[static_cast<Index>(source)]);
  return from_formulas(*inputs[0].builder, std::move(moved), sources.shape(), times, inputs[0].element);
}

}  // namespace pl::lowering
