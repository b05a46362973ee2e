#include "config/lowering/indexing/scatter.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "config/lowering/elementwise.h"
#include "config/lowering/indexing/last_frames.h"
#include "config/lowering/indexing/overlap_add.h"
#include "config/lowering/movement.h"
#include "config/lowering/positions/course.h"
#include "config/lowering/positions/evaluation.h"
#include "config/lowering/positions/positional.h"
#include "config/lowering/time.h"
#include "engine/error.h"
#include "engine/limits.h"

namespace pl::lowering {
namespace {

constexpr std::string_view kUnsteadyWrites = "it writes to frames by indices that do not advance steadily";

/// Update n of frame i goes to `places[n]` in frame i x stride + offsets[n] of the data.
struct Writes {
  /// [time, updates]
  Value updates;
  Index stride = 0;
  Shape offsets;
  Shape places;

  Index first() const { return *std::min_element(offsets.begin(), offsets.end()); }
  Index last() const { return *std::max_element(offsets.begin(), offsets.end()); }

  /// Whether two updates, of any frames, go to one element.
  bool overlap() const {
    Shape targets;
    for (std::size_t n = 0; n < places.size(); ++n)
      targets.push_back(places[n] * stride + offsets[n] % stride);
    return has_collisions(targets);
  }
};

bool is_all_zero(const Value& x) {
  if (!x.has_constant_node() || x.builder->is_tracing()) return false;
  const std::vector<double> numbers = x.framewise().tensor().to_vector();
  return std::all_of(numbers.begin(), numbers.end(), [](double number) { return number == 0; });
}

/// The TorchScript exporter drops the addition from `index_add`, and its model then differs from PyTorch's.
void refuse_overlap(const Scatter& scatter) {
  if (scatter.combine == Binary::Add) return;
  if (scatter.combine) refuse_streaming("its updates overlap along time, and it does not add them");
  throw Error("it overwrites the same element several times, for which ONNX has no result",
              "if it should add them, as index_add does, export it with dynamo=True or use scatter_add");
}

/// `written` has the updates in their places and zeros elsewhere, and `is_written()` is true in those places.
Value merged(const Scatter& scatter, const Value& written, const std::function<Value()>& is_written) {
  const Value& data = scatter.data;
  const bool adds = scatter.combine == Binary::Add;
  if ((adds || !scatter.combine) && is_all_zero(data) && written.time->length == data.time->length)
    return written;
  if (adds) return data + written;
  return where(is_written(), scatter.combine ? apply(*scatter.combine, data, written) : written, data);
}

/// The updates in frames that are each `group` frames of the indices. Zeros fill up the last group.
Value in_groups(const Scatter& scatter, Value updates, Index group) {
  const Value& frames = scatter.frames;
  const auto after = static_cast<double>(frames.elements_after_time());
  const auto before = static_cast<double>(frames.size()) / after;
  const Length count = (frames.time->length / static_cast<double>(group)).ceil();
  const double run = after * static_cast<double>(group);
  const Length missing = count * run - frames.time->length * after;
  if (missing != Length(0)) {
    if (scatter.combine != Binary::Add) refuse_streaming(kUnsteadyWrites);
    updates = pad(reshape(updates, {before, frames.time->length * after}), 1, 0, missing, PadMode::Constant,
                  updates.builder->scalar(0, updates.element));
  }
  updates = reshape(updates, {before, count, run});
  return reshape_frames(updates, {1, updates.size()}, TimeAxis{0, count});
}

/// The indices and the updates may be framed differently, and the indices may take several frames to repeat,
/// as i / 2 does. Both are regrouped into frames within which the pattern is whole.
Writes steady_writes(const Scatter& scatter) {
  const Value& frames = scatter.frames;
  const std::optional<Course> course = frames.formulas ? course_of(*frames.formulas) : std::nullopt;
  if (!course || course->drift <= 0) refuse_streaming(kUnsteadyWrites);
  Value updates = scatter.updates;
  if (updates.has_constant_node() && updates.shape[frames.time->axis] == 1) {
    updates = expand(updates, frames.shape);
    updates.time = frames.time;
  }
  const Index after = frames.elements_after_time();
  const Index before = frames.size() / after;
  if (updates.size() != before * updates.elements_after_time())
    refuse_streaming("its indices and its updates fold time into their axes in different ways");
  const Index group = std::lcm(after * course->period, updates.elements_after_time()) / after;

  Writes writes{in_groups(scatter, updates, group), std::llround(course->drift * static_cast<double>(group))};
  const Tensor targets = tabulate(*frames.formulas, {0, course->start + group});
  for (Index n = 0; n < course->start * frames.size(); ++n) {
    if (targets.at(n + group * frames.size()) - targets.at(n) != static_cast<double>(writes.stride))
      refuse_streaming(kUnsteadyWrites);
  }
  const Shape places = scatter.places.integers();
  for_each_offset({before, group, after}, {after, frames.size(), 1}, [&](Index n) {
    writes.offsets.push_back(as_setting(targets.at(n)));
    writes.places.push_back(places[n % frames.size()]);
  });
  return writes;
}

void check_range(const Scatter& scatter, const Writes& writes) {
  if (writes.first() < 0) refuse_streaming("it writes to frames counted from the end of the clip");
  require(std::max(writes.last(), writes.stride) < INT32_MAX, "an index is out of range");
  const Formula last_frame(scatter.data.time->length - 1);
  const Length last_written = (writes.updates.time->length - 1) * static_cast<double>(writes.stride) +
                              static_cast<double>(writes.last());
  // The first test is exact, unless the updates were padded.
  const Formulas& frames = *scatter.frames.formulas;
  const auto is_within = [&](const Formula& frame) { return is_never_negative(last_frame - frame); };
  require(is_within(Formula(last_written)) || std::all_of(frames.begin(), frames.end(), is_within),
          "it writes past the end of its data");
}

/// The result as formulas, if it is a short one that does not depend on where the clip ends.
std::optional<Value> write_positions(const Scatter& scatter, const Writes& writes) {
  constexpr Index kMostWritesAPlace = 16;
  const Value& data = scatter.data;
  const bool may_be_weight = data.builder->is_tracing() && data.element == Element::Float;
  if (!is_positional(data) || !is_positional(writes.updates) || may_be_weight) return std::nullopt;
  Formulas results = formulas_of(data);
  const Formulas updates = formulas_of(writes.updates);
  const auto stride = static_cast<double>(writes.stride);
  const Formula end(writes.updates.time->length * stride);
  Shape counts(data.size());
  for (std::size_t n = 0; n < updates.size(); ++n) {
    if (++counts[writes.places[n]] > kMostWritesAPlace) return std::nullopt;
    const Formula since = Formula::frame(0, data.time->length) - static_cast<double>(writes.offsets[n]);
    const Formula is_inside =
        apply(Binary::Min, apply(Binary::LessOrEqual, 0, since), apply(Binary::Less, since, end));
    const Formula is_written =
        apply(Binary::Min, is_inside, apply(Binary::Equal, apply(Binary::Mod, since, stride), 0));
    const Formula update = updates[n].at(apply(Unary{Unary::Kind::Floor}, since * (1 / stride)));
    Formula& result = results[writes.places[n]];
    result = select(is_written, scatter.combine ? apply(*scatter.combine, result, update) : update, result);
    if (result.reads_length()) return std::nullopt;
  }
  return from_formulas(*data.builder, std::move(results), data.shape, {*data.time}, data.element);
}

/// A tensor like `data`, with each element of `x` added where its update goes.
Value spread_over(const Value& data, const Writes& writes, const Value& x) {
  const Index first = writes.first();
  const Index taps = writes.last() - first + 1;
  Shape targets;
  for (Index n = 0; n < x.size(); ++n)
    targets.push_back((writes.offsets[n] - first) * data.size() + writes.places[n]);
  Value windows = lay_out(x, targets, {1, taps, data.size()});
  windows.time = x.time;
  const Value sum = overlap_add(windows, 0, {.taps = taps, .stride = writes.stride, .pad_before = -first},
                                data.time->length);
  return reshape_frames(sum, data.shape, data.time);
}

Value scatter_steadily(const Scatter& scatter) {
  const Writes writes = steady_writes(scatter);
  check_range(scatter, writes);
  if (writes.overlap()) {
    refuse_overlap(scatter);
  } else if (const std::optional<Value> known = write_positions(scatter, writes)) {
    return *known;
  }
  return merged(scatter, spread_over(scatter.data, writes, writes.updates),
                [&] { return spread_over(scatter.data, writes, ones_like(writes.updates, Element::Bool)); });
}

/// A tensor like `data` whose frames are the rows of a constant, chosen by `row`.
Value read_rows(const Value& data, const Value& rows, const Formula& row) {
  const Tensor numbers = rows.tensor();
  // Most columns are alike, and then share their work.
  std::map<std::vector<double>, Formula> known;
  Formulas formulas;
  for (Index place = 0; place < data.size(); ++place) {
    const std::vector<double> column = numbers.sliced(1, place, place + 1).to_vector();
    const auto read = [&] {
      return look_up(std::make_shared<const Table>(Column{numbers, place, data.size(), std::ssize(column)}),
                     row);
    };
    const bool has_order = std::none_of(column.begin(), column.end(), [](double x) { return std::isnan(x); });
    if (has_order && !known.contains(column)) known.emplace(column, read());
    formulas.push_back(has_order ? known.at(column) : read());
  }
  return from_formulas(*data.builder, std::move(formulas), data.shape, {*data.time}, rows.element);
}

/// A signal of `length` frames that is zero but for `rows`, which count from its start or from its end.
std::optional<Value> among_zeros(const Value& rows, bool at_start, const Length& length) {
  Builder& builder = *rows.builder;
  if (!at_start) return at_end_of_zeros(slice(rows, 0, -1, -INT32_MAX, -1), 0, length);
  if (!builder.is_first_frame(rows.node)) return std::nullopt;
  const Value zeros = expand_to(builder.scalar(0, rows.element), {length, rows.dimension(1)});
  return slice(concat({rows, zeros}, 0), 0, 0, length);
}

/// A fixed number of updates, which all go near one end of the clip. They are laid out in a table by their
/// distance from that end, whose last row is empty and stands for all other frames.
Value scatter_at_one_end(const Scatter& scatter) {
  const Value& data = scatter.data;
  const Value& updates = scatter.updates;
  Builder& builder = *data.builder;
  if (builder.clip().fixed_length || !is_positional(scatter.frames))
    refuse_streaming("it writes to single frames of the clip");
  const Length& length = data.time->length;
  const Lengths positions = scatter.frames.lengths();
  const bool at_start = positions.front().constant() >= 0.0;
  Shape targets = scatter.places.integers();
  Index rows = 0;
  for (std::size_t n = 0; n < targets.size(); ++n) {
    const Length& at = positions[n];
    const std::optional<double> distance = (at_start ? at : (at.constant() ? 0 : length) - at - 1).constant();
    if (!(distance >= 0.0 && distance < INT32_MAX))
      refuse_streaming("it writes to frames that are not all a fixed distance from one end of the clip");
    rows = std::max(rows, as_setting(*distance) + 1);
    targets[n] += as_setting(*distance) * data.size();
  }
  if (has_collisions(targets)) refuse_overlap(scatter);

  const Formula frame = Formula::frame(0, length);
  const Formula row =
      apply(Binary::Min, at_start ? frame : Formula(length - 1) - frame, static_cast<double>(rows));
  const auto by_table = [&](const Value& x) {
    return read_rows(data, lay_out(x, targets, {rows + 1, data.size()}), row);
  };
  const auto is_written = [&] { return by_table(ones_like(updates, Element::Bool)); };
  if (updates.is_constant()) return merged(scatter, by_table(updates), is_written);
  const std::optional<Value> written =
      among_zeros(lay_out(updates, targets, {rows, data.size()}), at_start, length);
  if (!written)
    refuse_streaming(
        "what it writes at one end of the clip is not made of constants and of that end's frames");
  return merged(scatter, reshape_frames(*written, data.shape, data.time), is_written);
}

}  // namespace

Value scatter_along_time(const Scatter& scatter) {
  if (scatter.updates.time.has_value() != scatter.frames.time.has_value())
    refuse_streaming("its indices or its updates are fixed along time");
  require(scatter.updates.dimensions() == scatter.frames.dimensions(),
          "its updates and its indices differ in shape");
  if (scatter.updates.size() == 0) return scatter.data;
  return scatter.frames.time ? scatter_steadily(scatter) : scatter_at_one_end(scatter);
}

}  // namespace pl::lowering
