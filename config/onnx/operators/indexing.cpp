// Gather, Scatter and their kin. Each says where its elements lie along each axis of the data; those
// coordinates become positions in a frame, and a remap if they are constant.

#include "config/onnx/operators/indexing.h"

#include <algorithm>
#include <numeric>

#include "config/lowering/attention/pairs.h"
#include "config/lowering/attention/relative.h"
#include "config/lowering/checks.h"
#include "config/lowering/elementwise.h"
#include "config/lowering/indexing/gather.h"
#include "config/lowering/indexing/scatter.h"
#include "config/lowering/movement.h"
#include "config/lowering/positions/positional.h"
#include "config/lowering/positions/tables.h"
#include "config/lowering/time.h"
#include "config/onnx/operator.h"
#include "engine/limits.h"
#include "ops/shape/indexing.h"
#include "ops/shape/rearrange.h"

namespace pl::onnx {
namespace {

/// Along one axis of the data: the position along this axis of the selection, or a value that broadcasts to
/// it.
using Coordinate = std::variant<Index, Value>;

/// Which elements of `data` an op asks for. `shape` and `time` are the selection's, as far as its indices
/// say.
struct Picking {
  Value data;
  Shape shape;
  std::optional<TimeAxis> time;
  std::vector<Coordinate> coordinates;
};

/// Elements of `data` picked out as a tensor.
struct Selection {
  Value data;
  /// Each one's row-major position in a frame of the data. It has the selection's shape and time.
  Value index;
};

/// The coordinate along time, unless it is each frame's own number, as in an export of `x[:, a:b] = y`.
const Value* other_frames(const Picking& picking) {
  const Value& data = picking.data;
  if (!data.time || data.pairs) return nullptr;
  const auto* along = std::get_if<Value>(&picking.coordinates[data.time->axis]);
  if (along == nullptr || !along->formulas || along->pairs) return along;
  const Formula own = Formula::frame(0, along->time->length);
  const bool is_own = along->shape[along->time->axis] == 1 &&
                      along->time->length == data.dimension(data.time->axis) &&
                      std::count(along->formulas->begin(), along->formulas->end(), own) == along->size();
  return is_own ? nullptr : along;
}

/// The same picking as though it had one frame, of `frames`, and took the positions `along` its time axis.
Picking within_frame(Picking picking, const Value& frames, const Value& along) {
  for (const Coordinate& coordinate : picking.coordinates) {
    const auto* own = std::get_if<Index>(&coordinate);
    if (own != nullptr && picking.time && *own == picking.time->axis)
      refuse_streaming("its indices run along time on another axis than its data does");
  }
  picking.coordinates[picking.data.time->axis] = along;
  picking.data = frames;
  picking.time.reset();
  return picking;
}

Selection select(Picking picking) {  // NOLINT(performance-unnecessary-value-param): its parts are changed.
  auto& [data, shape, time, coordinates] = picking;
  if (data.pairs) refuse_pairs();
  Builder& builder = *data.builder;
  if (data.time) {
    Coordinate& along = coordinates[data.time->axis];
    if (std::holds_alternative<Value>(along)) {
      if (other_frames(picking) != nullptr) refuse_streaming("it picks single frames out of the clip");
      data = with_plain_time(data);
      along = Index{time->axis};
    }
    const Index axis = std::get<Index>(along);
    if (time && time->axis != axis) refuse_streaming("it relates every frame to every other");
    if (!time && shape[axis] != data.shape[data.time->axis])
      refuse_streaming("its indices are fixed along time");
    if (time && time->length * static_cast<double>(shape[axis]) != data.dimension(data.time->axis)) {
      refuse_streaming("its indices cover only a part of the clip");
    }
    shape[axis] = data.shape[data.time->axis];
    time = TimeAxis{axis, data.time->length, data.time->inner};
  }
  const Shape strides = strides_of(data.shape);
  Value index = builder.constant(Tensor::filled(shape, 0), Element::Integer);
  for (Index axis = 0; axis < data.rank(); ++axis) {
    const auto size = static_cast<double>(data.shape[axis]);
    Value coordinate;
    if (const auto* own = std::get_if<Index>(&coordinates[axis])) {
      require(shape[*own] <= data.shape[axis], "its indices are larger than its data");
      coordinate = axis_numbers(builder, std::ssize(shape), *own, shape[*own]);
    } else {
      coordinate = std::get<Value>(coordinates[axis]).framewise();
      for (const Index at : coordinate.is_constant() ? coordinate.integers() : Shape{}) {
        require(at >= -data.shape[axis] && at < data.shape[axis], "an index is out of range");
      }
      coordinate = coordinate.is_constant()
                       ? coordinate + cast(apply(Binary::Less, coordinate, 0), Element::Integer) * size
                       : checked_indices(coordinate, data.shape[axis]);
    }
    index = index + coordinate * static_cast<double>(strides[axis]);
  }
  index.time = time;
  return {data, index};
}

/// For a constant index. Coordinates that are each in range may still add up to too much, if they are
/// fractions.
Shape positions_of(const Selection& selection) {
  Shape all = selection.index.framewise().integers();
  const Index size = selection.data.size();
  for (const Index at : all) require(at >= 0 && at < size, "an index is out of range");
  return all;
}

/// The selection as formulas, if both the data and the indices are positional.
std::optional<Value> read_positions(const Picking& picking) {
  const Value& data = picking.data;
  if (!is_positional(data)) return std::nullopt;
  std::vector<Value> coordinates;
  for (const Coordinate& coordinate : picking.coordinates) {
    const auto* own = std::get_if<Index>(&coordinate);
    if (own == nullptr) {
      coordinates.push_back(std::get<Value>(coordinate));
      continue;
    }
    if (data.has_time_on(std::ssize(coordinates))) return std::nullopt;
    if (picking.time && picking.time->axis == *own) return std::nullopt;
    coordinates.push_back(axis_numbers(*data.builder, std::ssize(picking.shape), *own, picking.shape[*own]));
  }
  return pick_positions(data, coordinates);
}

Value read(const Picking& picking);

/// Gathers the few frames that each frame of the selection reads, and then picks within those.
Value read_other_frames(const Picking& picking, const Value& along) {
  const Value& data = picking.data;
  Builder& builder = *data.builder;
  if (!along.formulas || along.pairs)
    refuse_streaming("it picks frames by indices that do not advance steadily");
  Formulas distinct;
  CountedVector<double> which;
  for (const Formula& formula : *along.formulas) {
    spend_work(static_cast<double>(distinct.size()) * cost::kLookUp);
    which.push_back(
        static_cast<double>(std::find(distinct.begin(), distinct.end(), formula) - distinct.begin()));
    if (which.back() == static_cast<double>(distinct.size())) distinct.push_back(formula);
  }
  const Index count = std::ssize(distinct);
  const Value frames =
      gather_along_time(data, from_formulas(builder, std::move(distinct), {count},
                                            {{0, along.time->length, count}}, Element::Integer));
  Value result = read(within_frame(picking, frames.framewise(),
                                   builder.constant(Tensor(along.shape, which), Element::Integer)));
  result.time = TimeAxis{picking.time->axis, frames.time->length, picking.time->inner};
  return result;
}

Value read(const Picking& picking) {
  if (const std::optional<Value> known = read_positions(picking)) return *known;
  if (const Value* along = other_frames(picking); along != nullptr && along->time)
    return read_other_frames(picking, *along);
  const Selection selection = select(picking);
  const auto& [data, index] = selection;
  Builder& builder = *data.builder;
  if (index.has_constant_node()) {
    const Shape at = positions_of(selection);
    const Shape shape = index.shape;
    return rearrange({data}, index.time, [&](const std::vector<Tensor>& in) {
      return pl::take(in[0].reshaped({in[0].size()}), 0, at).reshaped(shape);
    });
  }
  require(data.size() > 0, "it picks from an empty tensor");
  const NodeId found =
      builder.add(make_lookup(data.size(), index.shape), {builder.stored(data), builder.stored(index)});
  return builder.wrap(found, data.element, index.shape, index.time);
}

/// The mean of each element and its updates, from one scatter that adds them and another that counts them.
Value write_means(const Operands& in) {
  auto attributes = in.node.attributes;
  attributes.insert_or_assign("reduction", std::vector<std::string>{"add"});
  const auto added = [&](const Value& data, const Value& updates) {
    return cast(in.import_as(in.node.type, {data, in[1], updates}, attributes), Element::Double);
  };
  const auto ones_like = [&](const Value& x) {
    return expand_to(in.builder.scalar(1, x.element), x.dimensions());
  };
  const Value mean = added(in[0], in[2]) / added(ones_like(in[0]), ones_like(in[2]));
  return cast(in[0].element == Element::Integer ? apply(Unary::Kind::Floor, mean) : mean, in[0].element);
}

Value write_other_frames(const Picking& picking, const Value& along, const Value& updates,
                         std::optional<Binary> combine) {
  Builder& builder = *along.builder;
  if (along.pairs || updates.pairs) refuse_pairs();
  const bool is_plain = picking.data.shape[picking.data.time->axis] == 1;
  const Value data = is_plain ? picking.data : with_plain_time(picking.data);
  const Value frame = builder.constant(Tensor::filled(data.shape, 0), data.element);
  const Selection places = select(within_frame(picking, frame, builder.scalar(0, Element::Integer)));
  if (!places.index.is_constant())
    refuse_streaming("it writes to other frames, and to places in them that change from frame to frame");
  positions_of(places);
  return scatter_along_time({data, updates, expand(along, picking.shape), places.index, combine});
}

Value write(const Operands& in, const Picking& picking) {
  require(in[2].rank() <= std::ssize(picking.shape), "its updates have more axes than its indices select");
  if (in.text("reduction", "none") == "mean") return write_means(in);
  const std::map<std::string, std::optional<Binary>> reductions{
      {"none", {}}, {"add", Binary::Add}, {"mul", Binary::Mul}, {"max", Binary::Max}, {"min", Binary::Min}};
  const auto reduction = reductions.find(in.text("reduction", "none"));
  require(reduction != reductions.end(), "its reduction is unknown");
  if (const Value* along = other_frames(picking))
    return write_other_frames(picking, *along, in[2], reduction->second);
  const Selection selection = select(picking);
  const Value& data = selection.data;
  std::vector<Value> aligned{selection.index, with_rank(in[2], selection.index.rank())};
  if (align_time(aligned) && (!data.time || aligned[0].shape != selection.index.shape)) {
    refuse_streaming("it scatters frames into a tensor that is not framed alike");
  }
  const Value updates = expand(aligned[1], selection.index.shape);
  require(updates.shape == selection.index.shape, "its updates and its indices differ in shape");
  if (selection.index.has_constant_node() && !reduction->second) {
    const Shape at = positions_of(selection);
    return rearrange({data, updates}, data.time, [&](const std::vector<Tensor>& parts) {
      Tensor sources = parts[0].copy();
      for (Index i = 0; i < std::ssize(at); ++i) sources.set(at[i], parts[1].at(i));
      return sources;
    });
  }
  Builder& builder = in.builder;
  const NodeId result =
      builder.add(make_scatter(data.size(), updates.size(), reduction->second),
                  {builder.stored(data), builder.stored(selection.index), builder.stored(updates)});
  return builder.wrap(result, data.element, data.shape, data.time);
}

Picking select_elements(const Value& data, const Value& indices, Index axis) {
  require(indices.rank() == data.rank(), "its indices and its data differ in rank");
  // These indices do not broadcast: an axis of size 1 means the first frame alone.
  const std::optional<Frames> fixed = data.builder->clip().fixed_length;
  if (data.time && data.time->axis != axis && !indices.time &&
      !(fixed && data.time->length.frames_at(*fixed) == 1))
    refuse_streaming("its indices are fixed along time");
  std::vector<Coordinate> coordinates;
  for (Index i = 0; i < data.rank(); ++i)
    coordinates.push_back(i == axis ? Coordinate(indices) : Coordinate(i));
  return {data, indices.shape, indices.time, coordinates};
}

Picking select_slices(const Value& data, const Value& indices, Index batch) {
  const Index outer = indices.rank() - 1;
  require(batch >= 0 && batch <= outer && !indices.has_time_on(outer) &&
              batch + indices.shape.back() <= data.rank(),
          "its indices do not suit its data");
  const Index rest = batch + indices.shape.back();
  const Shape shape =
      concatenated({indices.shape.begin(), indices.shape.end() - 1}, std::span(data.shape).subspan(rest));
  Shape trailing = identity_order(std::ssize(shape));
  trailing.erase(trailing.begin(), trailing.begin() + outer);
  std::vector<Coordinate> coordinates;
  for (Index axis = 0; axis < data.rank(); ++axis) {
    if (axis < batch || axis >= rest) {
      coordinates.emplace_back(axis < batch ? axis : outer + axis - rest);
    } else {
      coordinates.emplace_back(
          unsqueeze(squeeze(part(indices, outer, axis - batch, axis - batch + 1), {outer}), trailing));
    }
  }
  return {data, shape, indices.time, coordinates};
}

/// Only a frame near one end can be had without the rest of the clip.
Value gather_one_frame(const Value& data, const Value& indices, Index axis) {
  if (indices.size() != 1 || !(indices.is_constant() || indices.is_symbolic()))
    refuse_streaming("it picks single frames out of the clip");
  const Length at = indices.lengths().front();
  const Length size = data.dimension(axis);
  const Length from_start = at.constant() < 0.0 && at.constant() ? at + size : at;
  const bool is_late = (size - from_start).constant() > 0.0;
  const bool is_early = at.constant() >= 0.0 && !data.builder->clip().fixed_length;
  if (!is_late && !is_early) refuse_streaming("it picks a single frame out of the clip");
  const Value frame = slice(data, axis, from_start, from_start + 1);
  Shape added(indices.rank());
  std::iota(added.begin(), added.end(), axis);
  return unsqueeze(squeeze(frame, {axis}), added);
}

Value gather(const Value& data, const Value& indices, Index axis) {
  const auto moved = [&](Index old) { return old < axis ? old : old + indices.rank() - 1; };
  const Shape shape =
      concatenated(concatenated({data.shape.begin(), data.shape.begin() + axis}, indices.shape),
                   std::span(data.shape).subspan(axis + 1));
  if (indices.is_constant() && !data.has_time_on(axis)) {
    Shape at = indices.integers();
    for (Index& index : at) index += index < 0 ? data.shape[axis] : 0;
    const Value taken = take(data, axis, at);
    if (taken.pairs)
      return reshape_pair_frames(taken, shape, moved(data.time->axis), moved(data.pairs->second.axis));
    std::optional<TimeAxis> time = data.time;
    if (time) time->axis = moved(time->axis);
    return reshape_frames(taken, shape, time);
  }
  if (data.pairs) refuse_pairs();
  Shape others;
  for (Index old = 0; old < data.rank(); ++old) {
    if (old != axis) others.push_back(moved(old));
  }
  const Value spread = unsqueeze(indices, others);
  Picking picking{data, shape, spread.time, {others.begin(), others.end()}};
  picking.coordinates.insert(picking.coordinates.begin() + axis, spread);
  if (!data.has_time_on(axis)) return read(picking);
  const std::optional<Value> known = read_positions(picking);
  if (known) return *known;
  return indices.time ? gather_along_time(data, indices) : gather_one_frame(data, indices, axis);
}

}  // namespace

Value ranking(const Value& x, Index axis, Index count, bool largest, bool prefer_last) {
  if (x.has_time_on(axis)) refuse_streaming("it ranks all the frames of the clip");
  require(count >= 0 && count <= x.shape[axis], "it asks for more elements than there are");
  Shape order = x.order;
  std::stable_partition(order.begin(), order.end(), [&](Index other) { return other != axis; });
  Builder& builder = *x.builder;
  const NodeId input = builder.stored(x, order);
  Shape shape = x.shape;
  shape[axis] = count;
  return builder.wrap(
      builder.add(make_ranking(builder.graph()[input].type, count, largest, prefer_last), {input}),
      Element::Integer, shape, x.time, order);
}

Value axis_numbers(Builder& builder, Index rank, Index axis, Index size) {
  Shape line(rank, 1);
  line[axis] = size;
  return builder.constant(positions(line), Element::Integer);
}

Value take_along_axis(const Value& data, const Value& indices, Index axis) {
  if (indices.pairs) return gather_by_distance(data, indices, axis);
  return read(select_elements(data, indices, axis));
}

Value take_rows(const Value& table, const Value& indices) { return gather(table, indices, table.axis(0)); }

void add_indexing(OperatorTable& table) {
  constexpr std::string_view kReads =
      "indices that keep pace with time give a crop, a sliding window or a resampling; Gather's -1 is the "
      "last frame, at flush";
  constexpr std::string_view kWrites =
      "indices that advance steadily give an overlap-add or a write in place; so do a few frames at either "
      "end";
  table["Gather"] = {
      kReads, [](const Operands& in) { return gather(in[0], in[1], in[0].axis(in.integer("axis", 0))); }};
  table["GatherElements"] = {kReads, [](const Operands& in) {
                               return take_along_axis(in[0], in[1], in[0].axis(in.integer("axis", 0)));
                             }};
  table["GatherND"] = {kReads, [](const Operands& in) {
                         return read(select_slices(in[0], in[1], in.integer("batch_dims", 0)));
                       }};
  table["ScatterND"] = {kWrites,
                        [](const Operands& in) { return write(in, select_slices(in[0], in[1], 0)); }};
  table["Scatter"] = table["ScatterElements"] = {
      kWrites, [](const Operands& in) {
        return write(in, select_elements(in[0], in[1], in[0].axis(in.integer("axis", 0))));
      }};
}

}  // namespace pl::onnx
