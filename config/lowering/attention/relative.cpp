#include "config/lowering/attention/relative.h"

#include <algorithm>

#include "config/lowering/attention/pairs.h"
#include "config/lowering/attention/scores.h"
#include "config/lowering/contraction.h"
#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/positions/positional.h"
#include "config/lowering/positions/trend.h"
#include "config/lowering/time.h"
#include "engine/limits.h"
#include "ops/shape/rearrange.h"

namespace pl::lowering {
namespace {

/// [formulas, distances], for formulas in a query's frame number and a key's.
Tensor by_distance(const Formulas& formulas, Stretch distances) {
  for (const Formula& formula : formulas) {
    const std::optional<Trend> trend = trend_of(formula);
    if (!trend || trend->drift != 0 || trend->period != 1)
      refuse_streaming("its relative positions depend on more than the distance from query to key");
  }
  return tabulate_period(formulas, 1, distances).reshaped({std::ssize(formulas), distances.count});
}

/// `node` and the nodes that it is computed from, back to those that have formulas.
std::set<NodeId> nodes_behind(const Builder& builder, NodeId node) {
  std::set<NodeId> found{node};
  for (std::vector<NodeId> open{node}; !open.empty();) {
    const NodeId next = open.back();
    open.pop_back();
    if (builder.formulas_in(next) != nullptr) continue;
    for (const NodeId input : builder.graph()[next].inputs) {
      if (found.insert(input).second) open.push_back(input);
    }
  }
  return found;
}

/// For each distance, the frame of `node` at `row`. The table is usually sinusoids through a linear layer, so
/// this runs those nodes, on just the rows that the band needs.
Tensor rows_of_table(const Builder& builder, NodeId node, const Formula& row, Stretch distances) {
  const Graph& graph = builder.graph();
  std::map<NodeId, Tensor> values;
  for (const NodeId id : nodes_behind(builder, node)) {
    const Node& step = graph[id];
    if (step.constant) {
      values[id] = step.constant->reshaped(concatenated({1, 1}, step.type.shape));
    } else if (const Formulas* own = builder.formulas_in(id)) {
      Formulas formulas = *own;
      for (Formula& formula : formulas) formula = formula.at(row);
      values[id] = by_distance(formulas, distances)
                       .transposed({1, 0})
                       .cast(step.type.dtype)
                       .reshaped(concatenated({1, distances.count}, step.type.shape));
    } else {
      Clips clips{.output = step.type};
      for (const NodeId input : step.inputs) {
        clips.inputs.push_back(values.at(input));
        clips.is_constant.push_back(graph[input].constant.has_value());
      }
      spend_work(static_cast<double>(distances.count) *
                 step.op->macs(graph.types_of(step.inputs), step.type) * cost::kVectorMultiplyAdd);
      values[id] = step.op->evaluate(clips);
    }
  }
  return values.at(node);
}

/// queries [..., depth] times table [..., depth, distances].
Value multiply_rows(const Value& queries, const Tensor& table) {
  const Shape labels = identity_order(queries.rank() + 1);
  Shape result = labels;
  result.erase(result.end() - 2);
  return contract({queries, identity_order(queries.rank())},
                  {queries.builder->constant(table, queries.element), labels}, result);
}

/// The term queries . table[row], for scores that are the product of those two.
RelativeTerm term_at_row(const Scores& product, const Formula& row) {
  const Value queries = (*product.factors)[0];
  const Value table = (*product.factors)[1];
  return {[=, scale = product.scale](Stretch distances) {
    Builder& builder = *queries.builder;
    const Tensor rows = rows_of_table(builder, builder.stored(builder.signal(table * scale)), row, distances);
    const Tensor columns = rows.reshaped({distances.count, table.size()}).transposed({1, 0});
    return multiply_rows(queries, columns.reshaped(concatenated(table.shape, Shape{distances.count})));
  }};
}

/// Throws unless `x` is queries times a table that depends on positions alone, with the table along its last
/// axis.
const Scores& product_with_table(const Value& x) {
  if (!has_scores(x) || is_weights(x) || x.time->axis != x.rank() - 2) refuse_pairs();
  const Scores& scores = *x.pairs->scores;
  if (!scores.factors || scores.cap || scores.key_side || !scores.relative.empty() || has_bias(x))
    refuse_pairs();
  if (!x.builder->follows_positions((*scores.factors)[1].node)) refuse_pairs();
  return scores;
}

Shift shift_so_far(const Value& x) {
  const Length& columns = x.pairs->second.length;
  return product_with_table(x).shift.value_or(Shift{columns, 0, columns});
}

Value with_shift(Value x, const Shift& shift, const Length& rows, const Length& columns) {
  Scores scores = *x.pairs->scores;
  scores.shift = shift;
  x.time->length = rows;
  x.pairs->second.length = columns;
  return with_scores(x, std::move(scores));
}

}  // namespace

Value shift_by_padding(const Value& x, Index axis, const Length& before, const Length& after) {
  const Shift shift = shift_so_far(x);
  const Length& columns = x.pairs->second.length;
  const bool has_own_rows =
      shift.pitch == columns && shift.view_pitch == columns && shift.offset.constant() >= 0.0;
  if (axis != x.rank() - 1 || !has_own_rows || !(before.constant() >= 0.0) || !(after.constant() >= 0.0))
    refuse_pairs();
  const Length wider = columns + before + after;
  return with_shift(x, {wider, shift.offset + before, wider}, x.time->length, wider);
}

Value shift_by_reshaping(const Value& x) {
  Shift shift = shift_so_far(x);
  if (shift.view_pitch != x.pairs->second.length) refuse_pairs();
  shift.view_pitch = x.time->length;
  return with_shift(x, shift, x.pairs->second.length, x.time->length);
}

Value shift_by_slicing(const Value& x, Index axis, const Length& start, const Length& end) {
  Shift shift = shift_so_far(x);
  if (!(start.constant() >= 0.0)) refuse_pairs();
  const bool cuts_rows = axis == x.time->axis;
  const Length count = min(end, x.dimension(axis)) - start;
  shift.offset = shift.offset - (cuts_rows ? shift.view_pitch * *start.constant() : start);
  return with_shift(x, shift, cuts_rows ? count : x.time->length, cuts_rows ? x.pairs->second.length : count);
}

Value finish_shift(const Value& x) {
  if (!has_scores(x) || !x.pairs->scores->shift) return x;
  const Scores& product = *x.pairs->scores;
  const Shift& shift = *product.shift;
  const Length frames = (*product.factors)[0].time->length;
  if (shift.pitch - shift.view_pitch != Length(1) || x.time->length != frames ||
      x.pairs->second.length != frames)
    refuse_pairs();

  // Distance d is at row centre + d. A row outside the table would be padding, or a part of the next query's.
  const Formula centre(shift.offset * -1);
  const Formula rows((*product.factors)[1].time->length);
  const Formula farthest(frames - 1);
  const bool has_future = is_never_negative(rows - 1 - centre - farthest);
  if (!is_never_negative(centre - farthest) || !(has_future || is_never_negative(rows - 1 - centre)))
    refuse_pairs();
  const RelativeTerm term =
      term_at_row(product, centre + Formula::frame(1, frames) - Formula::frame(0, frames));
  const auto checked = [=](Stretch distances) {
    if (!has_future && distances.first + distances.count > 1)
      refuse_streaming("its shift of relative positions gives later frames the scores of another query");
    return term.at(distances);
  };
  return with_scores(x, {.relative = {{checked}}});
}

Value gather_by_distance(const Value& data, const Value& indices, Index axis) {
  const std::vector<TimeAxis> times = time_axes(indices);
  const Index rank = data.rank();
  const bool is_by_query = is_positional(indices) && indices.rank() == rank && axis == rank - 1 &&
                           times[0].axis == rank - 2 && data.has_time_on(rank - 2) &&
                           data.dimension(rank - 2) == times[0].length && data.shape[rank - 2] == 1 &&
                           std::equal(data.shape.begin(), data.shape.end() - 1, indices.shape.begin());
  if (!is_by_query) refuse_pairs();
  const Formulas& rows = *indices.formulas;

  RelativeTerm term;
  if (data.pairs) {
    const Scores& product = product_with_table(data);
    if (product.shift || std::count(rows.begin(), rows.end(), rows[0]) != std::ssize(rows) ||
        !is_never_negative(rows[0])) {
      refuse_pairs();
    }
    term = term_at_row(product, rows[0]);
  } else {
    term.at = [data, rows](Stretch distances) {
      const Index size = data.shape.back();
      const Tensor at = by_distance(rows, distances);
      Shape sources;
      for (Index n = 0; n < at.size(); ++n) {
        const Index row = as_setting(at.at(n));
        sources.push_back(n / distances.count * size +
                          std::clamp<Index>(row < 0 ? row + size : row, 0, size - 1));
      }
      Shape shape = data.shape;
      shape.back() = 1;
      shape.push_back(distances.count);
      return rearrange({data}, data.time, [&](const std::vector<Tensor>& in) {
        return pl::take(in[0].reshaped({in[0].size()}), 0, sources).reshaped(shape);
      });
    };
    require(data.size() > 0, "it picks from an empty tensor");
  }
  return make_scores(*data.builder, indices.shape, times, data.element, {.relative = {term}});
}

RelativeTerm term_of_bias(const Value& bias) {
  return {[bias](Stretch distances) {
    const Shape shape = concatenated(bias.shape, Shape{distances.count});
    Value term = bias.builder->constant(by_distance(*bias.formulas, distances).reshaped(shape), bias.element);
    term.time = bias.time;
    return bias.builder->signal(term);
  }};
}

Value multiply_by_distance(const Value& signal, const Value& table) {
  const Value queries = with_plain_time(signal);
  const Index axis = queries.time->axis;
  if (!table.has_time_on(axis) || table.dimension(axis) != queries.dimension(axis)) refuse_pairs();
  for (const TimeAxis& time : time_axes(table)) {
    if (queries.shape[time.axis] != 1) refuse_pairs();
  }
  const auto at = [queries, formulas = seen_from(table, axis), shape = table.shape](Stretch distances) {
    return multiply_rows(
        queries, by_distance(formulas, distances).reshaped(concatenated(shape, Shape{distances.count})));
  };
  Shape shape = broadcast(queries.shape, table.shape);
  shape.pop_back();
  return make_scores(*signal.builder, shape, time_axes(table), signal.element, {.relative = {{at}}});
}

}  // namespace pl::lowering
