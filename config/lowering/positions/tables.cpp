#include "config/lowering/positions/tables.h"

#include <algorithm>

#include "config/lowering/movement.h"
#include "config/lowering/positions/course.h"
#include "config/lowering/positions/evaluation.h"
#include "config/lowering/positions/positional.h"
#include "engine/limits.h"

namespace pl::lowering {
namespace {

/// One matrix of a tensor.
struct Square {
  const Tensor& numbers;
  Index offset;
  Index row_stride;
  Index column_stride;
  Index size;

  double at(Index i, Index j) const { return numbers.at(offset + i * row_stride + j * column_stride); }

  bool repeats_after(Index period) const {
    for (Index i = period; i < size; ++i) {
      spend_work(static_cast<double>(size));
      for (Index j = period; j < size; ++j) {
        if (at(i, j) != at(i - period, j - period)) return false;
      }
    }
    return true;
  }
};

/// Entry (i, j) is in a table by i mod period and j - i.
Formula formula_of_square(const Square& square, const Formula& i, const Formula& j) {
  const Index size = square.size;
  Index period = 1;
  for (; !square.repeats_after(period); ++period) {
    if (2 * (period + 1) > size)
      refuse_streaming(
          "its mask or bias was stored for one length of clip, and does not repeat along its diagonal");
  }
  const Index distances = 2 * size - 1;
  Tensor entries({period, distances}, DType::Float64);
  for (Index row = 0; row < period; ++row) {
    // Of the rows with this remainder, the first sees farthest ahead and the last farthest back.
    const Index last = row + (size - 1 - row) / period * period;
    for (Index d = 1 - size; d < size; ++d) {
      const Index from = d < 0 ? last : row;
      entries.set(row * distances + d + size - 1, square.at(from, std::clamp<Index>(from + d, 0, size - 1)));
    }
  }
  const auto farthest = static_cast<double>(size - 1);
  const Formula distance = apply(Unary{Unary::Kind::Clip, -farthest, farthest}, j - i);
  const Formula row = apply(Binary::Mod, i, static_cast<double>(period));
  return look_up(std::make_shared<const Table>(Column{.numbers = entries, .size = entries.size()}),
                 row * static_cast<double>(distances) + distance + farthest);
}

/// The shape with one position along each of `axes`.
Shape flattened(Shape shape, std::initializer_list<Index> axes) {
  for (const Index axis : axes) shape[axis] = 1;
  return shape;
}

/// Whether `x` is the first rows of a table of `rows` rows, as `slice_table` makes it.
bool is_start_of_table(const Value& x, Index rows) {
  const Formula frame = Formula::frame(0, x.time->length);
  return std::all_of(x.formulas->begin(), x.formulas->end(), [&](const Formula& element) {
    if (element.constant()) return true;
    if (element.terms().size() != 1 || element.reads_length()) return false;
    const Atom& atom = *element.terms()[0].atom;
    return atom.kind == Atom::Kind::LookUp && atom.table->column.size == rows && atom.operands[0] == frame;
  });
}

/// The second half of mask[:T, :T]. The first half has made a formula of each column.
std::optional<Value> slice_columns(const Value& x, Index axis, const Length& count) {
  const Index size = x.shape[axis];
  if (x.pairs || x.shape[x.time->axis] != 1 || !is_start_of_table(x, size)) return std::nullopt;
  const Tensor rows = tabulate(*x.formulas, {0, size}).reshaped(concatenated({size}, x.shape));
  Shape order = identity_order(x.rank() + 1);
  std::swap(order[0], order[x.time->axis + 1]);
  Shape shape = x.shape;
  shape[x.time->axis] = size;
  const Value matrix = x.builder->constant(rows.transposed(order).reshaped(shape), x.element);
  const TimeAxis added{axis, count};
  return axis < x.time->axis ? read_matrix(matrix, added, *x.time) : read_matrix(matrix, *x.time, added);
}

/// A constant, read at `position` along the axis that becomes time.
Value read_along(const Value& x, const TimeAxis& time, const Formula& position) {
  const Tensor numbers = x.tensor();
  const Shape strides = strides_of(x.shape);
  const Shape shape = flattened(x.shape, {time.axis});
  Formulas formulas;
  for_each_offset(shape, strides, [&](Index offset) {
    const Column column{numbers, offset, strides[time.axis], x.shape[time.axis]};
    formulas.push_back(look_up(std::make_shared<const Table>(column), position));
  });
  return from_formulas(*x.builder, std::move(formulas), shape, {time}, x.element);
}

/// An index as Python reads it, where -1 is the last.
Formula from_start(const Formula& index, const Formula& size) {
  return select(apply(Binary::Less, index, 0), index + size, index);
}

bool is_within(const Formula& index, const Formula& size) {
  return is_never_negative(index) && is_never_negative(size - index - 1);
}

/// Picks one element at a time out of a positional tensor.
class Picker {
 public:
  /// An index into a table may go unchecked if it will never be computed for every frame of a stream.
  Picker(const Value& data, bool trusts_indices)
      : data_(data), strides_(strides_of(data.shape)), trusts_indices_(trusts_indices) {
    if (data.is_constant()) {
      numbers_ = data.tensor();
    } else {
      formulas_ = formulas_of(data);
    }
  }

  std::optional<Formula> pick(const std::vector<Formula>& coordinates) {
    Index offset = 0;
    Formula frame;
    std::optional<std::pair<Index, Formula>> varying;
    for (Index axis = 0; axis < data_.rank(); ++axis) {
      const Formula size(data_.dimension(axis));
      const Formula index = from_start(coordinates[axis], size);
      const bool is_trusted = trusts_indices_ && numbers_ && !index.constant();
      if (!is_trusted && !is_within(index, size)) return std::nullopt;
      if (data_.has_time_on(axis)) {
        frame = index;
      } else if (index.constant()) {
        offset += static_cast<Index>(index.offset()) * strides_[axis];
      } else if (varying || !numbers_) {
        return std::nullopt;
      } else {
        varying.emplace(axis, index);
      }
    }
    if (!numbers_) return formulas_[offset].at(frame);
    if (!varying) return numbers_->at(offset);
    const auto& [axis, index] = *varying;
    std::shared_ptr<const Table>& table = tables_[{offset, axis}];
    if (!table)
      table = std::make_shared<const Table>(Column{*numbers_, offset, strides_[axis], data_.shape[axis]});
    return look_up(table, index);
  }

 private:
  const Value& data_;
  Shape strides_;
  bool trusts_indices_;
  std::optional<Tensor> numbers_;
  Formulas formulas_;
  std::map<std::pair<Index, Index>, std::shared_ptr<const Table>> tables_;
};

}  // namespace

Value read_matrix(const Value& constant, const TimeAxis& first, const TimeAxis& second) {
  const Index size = constant.shape[first.axis];
  if (size != constant.shape[second.axis]) refuse_pairs();
  const Tensor numbers = constant.tensor();
  const Shape strides = strides_of(constant.shape);
  const Shape shape = flattened(constant.shape, {first.axis, second.axis});
  Formulas formulas;
  for_each_offset(shape, strides, [&](Index offset) {
    formulas.push_back(formula_of_square({numbers, offset, strides[first.axis], strides[second.axis], size},
                                         Formula::frame(0, first.length), Formula::frame(1, second.length)));
  });
  return from_formulas(*constant.builder, std::move(formulas), shape, {first, second}, constant.element);
}

std::optional<Value> slice_table(const Value& x, Index axis, Length start, Length end, Index step) {
  const auto size = static_cast<double>(x.shape[axis]);
  for (Length* bound : {&start, &end}) {
    const bool counts_from_end = bound->slope() < 0 ? bound->at(0) <= 0 : bound->constant().value_or(0) < 0;
    if (counts_from_end) *bound = *bound + size;
  }
  if (end.constant() > size) end = size;
  const Length count = ((end - start) / static_cast<double>(step)).ceil();
  if (count.slope() <= 0 || x.size() == 0 || x.builder->is_tracing()) return std::nullopt;
  if (x.formulas) return start == Length(0) && step == 1 ? slice_columns(x, axis, count) : std::nullopt;
  if (!x.is_constant()) return std::nullopt;
  return read_along(x, {axis, count}, Formula(start) + Formula::frame(0, count) * static_cast<double>(step));
}

Value read_tiles(const Value& x) {
  if (!x.has_constant_node() || x.builder->is_tracing() || x.size() == 0) return x;
  const auto& [axis, tiles, size] = *x.time;
  if (size == 1 || x.shape[axis] != size) return x;
  const Length count = tiles * static_cast<double>(size);
  const Formula position = apply(Binary::Mod, Formula::frame(0, count), static_cast<double>(size));
  return read_along(x.framewise(), {axis, count}, position);
}

std::optional<Value> true_positions(const Value& mask) {
  if (!mask.formulas || mask.shape != Shape{1}) return std::nullopt;
  const std::optional<Course> course = course_of(*mask.formulas);
  if (!course || course->drift != 0) return std::nullopt;
  const Tensor values = tabulate(*mask.formulas, {0, course->frames()});
  for (Frames i = 0; i < course->start; ++i) {
    if (values.at(i) != values.at(i + course->period)) return std::nullopt;
  }
  const auto period = static_cast<double>(course->period);
  CountedVector<double> offsets;
  Length count;
  for (Frames i = 0; i < course->period; ++i) {
    if (values.at(i) == 0) continue;
    spend_work(period * cost::kObject);
    offsets.push_back(static_cast<double>(i));
    count = count + ((mask.time->length - offsets.back()) / period).ceil();
  }
  if (offsets.empty()) return std::nullopt;
  const Index found = std::ssize(offsets);
  const Formula n = Formula::frame(0, count);
  const Formula lap = apply(Unary{Unary::Kind::Floor}, n * (1 / static_cast<double>(found)));
  const auto table =
      std::make_shared<const Table>(Column{.numbers = Tensor({found}, offsets), .size = found});
  const Formula position = lap * period + look_up(table, apply(Binary::Mod, n, static_cast<double>(found)));
  return from_formulas(*mask.builder, {position}, {1}, {{0, count}}, Element::Integer);
}

std::optional<Value> pick_positions(const Value& data, const std::vector<Value>& coordinates) {
  const auto any = [&](const auto& test) {
    return std::any_of(coordinates.begin(), coordinates.end(), test);
  };
  if (!is_positional(data) || data.pairs || data.size() == 0 ||
      (data.time && data.shape[data.time->axis] != 1))
    return std::nullopt;
  if (any([](const Value& x) { return !is_positional(x); }) ||
      !any([](const Value& x) { return x.formulas != nullptr; }))
    return std::nullopt;
  const std::optional<Grid> grid = Grid::of(coordinates);
  if (!grid) return std::nullopt;
  const bool has_pairs = grid->times.size() == 2;
  if (!has_pairs && data.builder->is_tracing() && data.element == Element::Float) return std::nullopt;

  Picker picker(data, has_pairs || any([](const Value& x) { return x.reads_length(); }));
  bool is_known = true;
  const Value result = grid->map(*data.builder, data.element, [&](const std::vector<Formula>& at) {
    const std::optional<Formula> element = is_known ? picker.pick(at) : std::nullopt;
    is_known = element.has_value();
    return element.value_or(0);
  });
  return is_known ? std::optional(result) : std::nullopt;
}

}  // namespace pl::lowering
