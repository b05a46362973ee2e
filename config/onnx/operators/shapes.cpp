// Ops that move, cut or extend axes.

#include <algorithm>

#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/time.h"
#include "config/onnx/operator.h"

namespace pl::onnx {
namespace {

Results reshape_op(const Operands& in) {
  Lengths dimensions = in[1].lengths();
  std::optional<Index> unknown;
  for (Index axis = 0; axis < std::ssize(dimensions); ++axis) {
    if (dimensions[axis] == Length(-1)) unknown = axis;
    if (dimensions[axis] == Length(0) && !in.flag("allowzero"))
      dimensions[axis] = in[0].dimension(in[0].axis(axis));
  }
  return reshape(in[0], std::move(dimensions), unknown);
}

Results flatten(const Operands& in) {
  const Value& x = in[0];
  const Index split = in.integer("axis", 1) == x.rank() ? x.rank() : x.axis(in.integer("axis", 1));
  Lengths dimensions{static_cast<double>(element_count(x.shape, 0, split)),
                     static_cast<double>(element_count(x.shape, split, x.rank()))};
  if (x.time) {
    Length& with_time = dimensions[x.time->axis < split ? 0 : 1];
    with_time = x.time->length * *with_time.constant();
  }
  return reshape(x, std::move(dimensions));
}

Results squeeze_op(const Operands& in) {
  if (const auto axes = in.integers_or_input("axes", 1); axes && !axes->empty()) return squeeze(in[0], *axes);
  Shape axes;
  for (Index axis = 0; axis < in[0].rank(); ++axis) {
    if (in[0].shape[axis] == 1 && !in[0].has_time_on(axis)) axes.push_back(axis);
  }
  return squeeze(in[0], axes);
}

Results transpose_op(const Operands& in) {
  Shape reversed = identity_order(in[0].rank());
  std::reverse(reversed.begin(), reversed.end());
  return transpose(in[0], in.integers("perm", reversed));
}

/// A list that is an attribute up to some opset, and an input that may depend on T after it.
Lengths lengths_or_input(const Operands& in, std::string_view name, std::size_t input) {
  const auto* values = in.attribute<Shape>(name);
  if (values == nullptr) return in[input].lengths();
  const std::vector<double> numbers(values->begin(), values->end());
  return {numbers.begin(), numbers.end()};
}

Results slice_op(const Operands& in) {
  const Lengths starts = lengths_or_input(in, "starts", 1);
  const Lengths ends = lengths_or_input(in, "ends", 2);
  const Shape axes = Value::checked_axes(
      in.integers_or_input("axes", 3).value_or(identity_order(std::ssize(starts))), in[0].rank());
  const Shape steps = in.has(4) ? in[4].integers() : Shape(starts.size(), 1);
  require(ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
          "its lists differ in length");
  Value x = in[0];
  for (std::size_t i = 0; i < axes.size(); ++i) x = slice(x, axes[i], starts[i], ends[i], steps[i]);
  return x;
}

Results split(const Operands& in) {
  const Value& x = in[0];
  const Index axis = x.axis(in.integer("axis", 0));
  const std::size_t count = in.node.outputs.size();
  const bool has_sizes = in.attribute<Shape>("split") != nullptr || (in.has(1) && in[1].size() > 0);
  const Lengths sizes = has_sizes ? lengths_or_input(in, "split", 1)
                                  : Lengths(count, (x.dimension(axis) / static_cast<double>(count)).ceil());
  require(sizes.size() == count, "it has a different number of sizes and outputs");
  Results parts;
  Length start;
  for (std::size_t i = 0; i < count; start = start + sizes[i++])
    parts.push_back(in.wants(i) ? slice(x, axis, start, start + sizes[i]) : x);
  return parts;
}

Results pad_op(const Operands& in) {
  const std::map<std::string, PadMode> modes{{"constant", PadMode::Constant},
                                             {"reflect", PadMode::Reflect},
                                             {"edge", PadMode::Edge},
                                             {"wrap", PadMode::Wrap}};
  const auto mode = modes.find(in.text("mode", "constant"));
  const Lengths pads = lengths_or_input(in, "pads", 1);
  const Shape axes =
      in.has(3) ? Value::checked_axes(in[3].integers(), in[0].rank()) : identity_order(in[0].rank());
  require(mode != modes.end() && pads.size() == 2 * axes.size(),
          "its mode is unknown, or it has the wrong number of pads");
  const Value fill =
      in.has(2) && in[2].size() > 0 ? in[2] : in.builder.scalar(in.number("value", 0), in[0].element);
  Value x = in[0];
  for (std::size_t i = 0; i < axes.size(); ++i)
    x = pad(x, axes[i], pads[i], pads[i + axes.size()], mode->second, fill);
  return x;
}

Results tile(const Operands& in) {
  const Lengths repeats = in[1].lengths();
  Value x = in[0];
  require(std::ssize(repeats) == x.rank(), "it has the wrong number of repeats");
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (repeats[axis] == Length(1)) continue;
    Lengths merged = x.dimensions();
    const Value size =
        in.builder.from_lengths({merged[axis]}, {}) * in.builder.from_lengths({repeats[axis]}, {});
    merged[axis] = size.lengths().front();
    Lengths copies(x.rank() + 1, 1);
    copies[axis] = repeats[axis];
    x = reshape(expand_to(unsqueeze(x, {axis}), copies), merged);
  }
  return x;
}

Results move_blocks(const Operands& in, bool to_space) {
  const auto block = static_cast<double>(in.integer("blocksize"));
  require(in[0].rank() == 4 && block >= 1, "its input or its block size is wrong");
  const Lengths d = in[0].dimensions();
  const bool depth_first = in.text("mode", "DCR") == "DCR";
  // From [n, c, h, row, w, column] to the order that the channels are split in.
  const Shape order = depth_first ? Shape{0, 3, 5, 1, 2, 4} : Shape{0, 1, 3, 5, 2, 4};
  if (!to_space) {
    const Value blocks =
        reshape(in[0], {d[0], d[1], (d[2] / block).floor(), block, (d[3] / block).floor(), block});
    const Value moved = transpose(blocks, order);
    return reshape(moved, {d[0], d[1] * block * block, moved.dimension(4), moved.dimension(5)});
  }
  const Length channels = d[1] / (block * block);
  const Value blocks = reshape(in[0], depth_first ? Lengths{d[0], block, block, channels, d[2], d[3]}
                                                  : Lengths{d[0], channels, block, block, d[2], d[3]});
  return reshape(transpose(blocks, inverse_order(order)), {d[0], channels, d[2] * block, d[3] * block});
}

}  // namespace

void add_shapes(OperatorTable& table) {
  constexpr std::string_view kFollows =
      "time is followed to its new axis; frames are grouped or split as needed";
  constexpr std::string_view kCrops = "drops frames at the ends, takes every nth, or gives the last at flush";
  table["Reshape"] = {kFollows, reshape_op};
  table["Flatten"] = {kFollows, flatten};
  table["Squeeze"] = {kFollows, squeeze_op};
  table["Unsqueeze"] = {kFollows, [](const Operands& in) {
                          return unsqueeze(in[0], in.integers_or_input("axes", 1).value_or(Shape{}));
                        }};
  table["Transpose"] = {kFollows, transpose_op};
  table["DepthToSpace"] = {kFollows, [](const Operands& in) { return move_blocks(in, true); }};
  table["SpaceToDepth"] = {kFollows, [](const Operands& in) { return move_blocks(in, false); }};
  table["Slice"] = {kCrops, slice_op};
  table["Split"] = {kCrops, split};
  table["Pad"] = {"constant, reflect and edge; the end may vary with the clip's length; wrap needs a window",
                  pad_op};
  table["Concat"] = {"joins constant frames as padding; signals end to end need a window",
                     [](const Operands& in) { return concat(in.all(), in[0].axis(in.integer("axis"))); }};
  table["Expand"] = {"repeats a constant in every frame",
                     [](const Operands& in) { return expand_to(in[0], in[1].lengths()); }};
  table["Tile"] = {"repeats a constant in every frame", tile};
}

}  // namespace pl::onnx
