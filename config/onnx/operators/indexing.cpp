// Gather, Scatter and their kin. Each says where its elements lie along each axis of the data; those
// coordinates become positions in a frame, and a remap if they are constant.

#include "config/onnx/operators/indexing.h"

#include <algorithm>
#include <numeric>

#include "config/lowering/checks.h"
#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/time.h"
#include "config/onnx/operator.h"
#include "ops/shape/indexing.h"
#include "ops/shape/rearrange.h"

namespace pl::onnx {
namespace {

/// Along one axis of the data: the position along this axis of the selection, or a value that broadcasts to
/// it.
using Coordinate = std::variant<Index, Value>;

/// Elements of `data` picked out as a tensor.
struct Selection {
  Value data;
  /// Each one's row-major position in a frame of the data. It has the selection's shape and time.
  Value index;
};

/// Whether a coordinate is each frame's own number, as exporters write `x[:, a:b] = y`.
bool is_frame_number(const Value& coordinate) {
  if (!coordinate.slope || coordinate.shape[coordinate.time->axis] != 1) return false;
  const auto is_all = [&](NodeId node, double wanted) {
    const std::vector<double> values = coordinate.builder->graph()[node].constant->to_vector();
    return std::count(values.begin(), values.end(), wanted) == std::ssize(values);
  };
  return is_all(coordinate.node, 0) && is_all(*coordinate.slope, 1);
}

/// A time index whose slope is zero throughout is a plain constant.
Value frame_of(Value coordinate) {
  if (coordinate.slope) {
    const std::vector<double> slopes = coordinate.builder->graph()[*coordinate.slope].constant->to_vector();
    if (std::count(slopes.begin(), slopes.end(), 0.0) == std::ssize(slopes)) coordinate.slope.reset();
  }
  return coordinate.framewise();
}

/// `shape` and `time` are the selection's, as far as its indices say.
Selection select(Value data, Shape shape, std::optional<TimeAxis> time, std::vector<Coordinate> coordinates) {
  Builder& builder = *data.builder;
  if (data.time) {
    Coordinate& along = coordinates[data.time->axis];
    if (const auto* value = std::get_if<Value>(&along)) {
      if (!is_frame_number(*value))
        refuse_streaming("it picks frames by an index that is not their own number");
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
      Shape line(shape.size(), 1);
      line[*own] = shape[*own];
      coordinate = builder.constant(positions(line), Element::Integer);
    } else {
      coordinate = frame_of(std::get<Value>(coordinates[axis]));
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

Value read(const Selection& selection) {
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

Value write(const Operands& in, const Selection& selection) {
  if (in.text("reduction", "none") == "mean") return write_means(in);
  const std::map<std::string, std::optional<Binary>> reductions{
      {"none", {}}, {"add", Binary::Add}, {"mul", Binary::Mul}, {"max", Binary::Max}, {"min", Binary::Min}};
  const auto reduction = reductions.find(in.text("reduction", "none"));
  require(reduction != reductions.end(), "its reduction is unknown");
  const Value& data = selection.data;
  require(in[2].rank() <= selection.index.rank(), "its updates have more axes than its indices select");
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

Selection select_elements(const Value& data, const Value& indices, Index axis) {
  require(indices.rank() == data.rank(), "its indices and its data differ in rank");
  // These indices do not broadcast: an axis of size 1 means the first frame alone.
  const std::optional<Frames> fixed = data.builder->clip().fixed_length;
  if (data.time && !indices.time && !(fixed && data.time->length.frames_at(*fixed) == 1))
    refuse_streaming("its indices are fixed along time");
  std::vector<Coordinate> coordinates;
  for (Index i = 0; i < data.rank(); ++i)
    coordinates.push_back(i == axis ? Coordinate(indices) : Coordinate(i));
  return select(data, indices.shape, indices.time, coordinates);
}

Selection select_slices(const Value& data, const Value& indices, Index batch) {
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
  return select(data, shape, indices.time, coordinates);
}

/// Frames picked by t x stride + offsets: an identity, a crop, or how exporters write a sliding window.
Value gather_frames(const Value& data, const Value& indices, Index axis) {
  if (!indices.time) {
    if (indices.size() != 1 || !(indices.is_constant() || indices.is_symbolic()))
      refuse_streaming("it picks single frames out of the clip");
    const Length at = indices.lengths().front();
    const bool is_last = at == Length(-1) || at == data.dimension(axis) - 1;
    const bool is_early = at.constant().value_or(-1) >= 0 && !data.builder->clip().fixed_length;
    if (!is_last && !is_early) refuse_streaming("it picks a single frame out of the clip");
    const Value frame = is_last ? slice(data, axis, -1, INT32_MAX) : slice(data, axis, at, at + 1);
    Shape added(indices.rank());
    std::iota(added.begin(), added.end(), axis);
    return unsqueeze(squeeze(frame, {axis}), added);
  }
  Builder& builder = *data.builder;
  const Shape slopes =
      indices.slope
          ? builder.wrap(*indices.slope, indices.element, indices.shape, {}, indices.order).integers()
          : Shape{0};
  if (slopes.empty() || slopes[0] < 1 ||
      std::count(slopes.begin(), slopes.end(), slopes[0]) != std::ssize(slopes)) {
    refuse_streaming("it picks frames by indices that do not advance steadily");
  }
  Shape offsets = builder.wrap(indices.node, indices.element, indices.shape, {}, indices.order).integers();
  const Index first = *std::min_element(offsets.begin(), offsets.end());
  if (first < 0) refuse_streaming("it picks frames counted from the end of the clip");
  for (Index& offset : offsets) offset -= first;
  const Window window{.taps = *std::max_element(offsets.begin(), offsets.end()) + 1,
                      .stride = slopes[0],
                      .pad_before = -first};
  const Value frames =
      take(slice(unfold(data, axis, window), axis, 0, indices.time->length), axis + 1, offsets);
  Shape shape = concatenated(concatenated({data.shape.begin(), data.shape.begin() + axis}, indices.shape),
                             std::span(data.shape).subspan(axis + 1));
  return reshape_frames(frames, shape,
                        TimeAxis{axis + indices.time->axis, frames.time->length, indices.time->inner});
}

Results gather(const Operands& in) {
  const Value& data = in[0];
  const Value& indices = in[1];
  const Index axis = data.axis(in.integer("axis", 0));
  if (data.has_time_on(axis)) return gather_frames(data, indices, axis);
  const Shape shape =
      concatenated(concatenated({data.shape.begin(), data.shape.begin() + axis}, indices.shape),
                   std::span(data.shape).subspan(axis + 1));
  const auto moved = [&](Index old) { return old < axis ? old : old + indices.rank() - 1; };
  if (indices.is_constant()) {
    Shape at = indices.integers();
    for (Index& index : at) index += index < 0 ? data.shape[axis] : 0;
    std::optional<TimeAxis> time = data.time;
    if (time) time->axis = moved(time->axis);
    return reshape_frames(take(data, axis, at), shape, time);
  }
  Shape others;
  for (Index old = 0; old < data.rank(); ++old) {
    if (old != axis) others.push_back(moved(old));
  }
  const Value spread = unsqueeze(indices, others);
  std::vector<Coordinate> coordinates(others.begin(), others.end());
  coordinates.insert(coordinates.begin() + axis, spread);
  return read(select(data, shape, spread.time, coordinates));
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

Value take_along_axis(const Value& data, const Value& indices, Index axis) {
  return read(select_elements(data, indices, axis));
}

void add_indexing(OperatorTable& table) {
  constexpr std::string_view kOwnFrame = "each frame may index itself; other frames need a window";
  table["Gather"] = {
      "a steadily rising index is a crop, a stride or a sliding window; -1 is the last frame, at flush",
      gather};
  table["GatherElements"] = {kOwnFrame, [](const Operands& in) {
                               return take_along_axis(in[0], in[1], in[0].axis(in.integer("axis", 0)));
                             }};
  table["GatherND"] = {kOwnFrame, [](const Operands& in) {
                         return read(select_slices(in[0], in[1], in.integer("batch_dims", 0)));
                       }};
  table["ScatterND"] = {kOwnFrame,
                        [](const Operands& in) { return write(in, select_slices(in[0], in[1], 0)); }};
  table["Scatter"] = table["ScatterElements"] = {
      kOwnFrame, [](const Operands& in) {
        return write(in, select_elements(in[0], in[1], in[0].axis(in.integer("axis", 0))));
      }};
}

}  // namespace pl::onnx
