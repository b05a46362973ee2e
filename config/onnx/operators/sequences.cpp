// Lists of tensors, in which a scripted loop takes its inputs and gathers its results.

#include "config/lowering/loops/sequence.h"
#include "config/lowering/movement.h"
#include "config/lowering/time.h"
#include "config/onnx/operator.h"

namespace pl::onnx {
namespace {

const Value& tensor_at(const Operands& in, std::size_t input) {
  require(!in[input].sequence, "it is given a sequence where a tensor belongs");
  return in[input];
}

/// The place that a position names among `items`. `beyond` is 1 if it may name the end.
auto place_in(Sequence& items, const Value& position, Index beyond) {
  const Index size = std::ssize(items.pieces);
  const Index at = position.integer();
  require(at >= -size && at < size + beyond, "its position is not in the sequence");
  return items.pieces.begin() + (at < 0 ? at + size : at);
}

Results construct_sequence(const Operands& in) {
  Sequence items{{{tensor_at(in, 0)}}};
  for (std::size_t i = 1; i < in.inputs.size(); ++i) items.pieces.push_back({tensor_at(in, i)});
  return as_value(in.builder, std::move(items));
}

Results insert_item(const Operands& in) {
  Sequence items = in.has(2) ? sequence_in(in[0]).itemised() : sequence_in(in[0]);
  items.pieces.insert(in.has(2) ? place_in(items, tensor_at(in, 2), 1) : items.pieces.end(),
                      {tensor_at(in, 1)});
  return as_value(in.builder, std::move(items));
}

Results erase_item(const Operands& in) {
  Sequence items = sequence_in(in[0]).itemised();
  items.pieces.erase(
      place_in(items, in.has(1) ? tensor_at(in, 1) : in.builder.scalar(-1, Element::Integer), 0));
  return as_value(in.builder, std::move(items));
}

Results item_at(const Operands& in) {
  const Sequence& sequence = sequence_in(in[0]);
  const Value position = reshape_frames(tensor_at(in, 1), {}, {});
  const bool is_one_run = sequence.pieces.size() == 1 && sequence.pieces[0].is_run;
  if (is_one_run || !position.is_constant() || sequence.runs_along_time())
    return in.import_as("Gather", {sequence.stacked(0), position});
  Sequence items = sequence.itemised();
  return place_in(items, position, 0)->value;
}

Results split_to_sequence(const Operands& in) {
  const Value& x = tensor_at(in, 0);
  const Index axis = x.axis(in.integer("axis", 0));
  const bool has_list = in.has(1) && tensor_at(in, 1).rank() > 0;
  const Index size = in.has(1) && !has_list ? in[1].integer() : 1;
  require(size > 0, "the size of its parts is not positive");
  Sequence items;
  if (!has_list && size == 1) {
    const Value run = move_axis(x, axis, 0);
    items.pieces.push_back({in.flag("keepdims", true) ? unsqueeze(run, {axis + 1}) : run, true});
    return as_value(in.builder, std::move(items));
  }
  if (x.has_time_on(axis)) refuse_streaming("it cuts the clip into parts of several frames");
  const Shape sizes = has_list ? in[1].integers() : Shape{};
  Index first = 0;
  while (has_list ? items.pieces.size() < sizes.size() : first < x.shape[axis]) {
    const Index end = has_list ? first + sizes[items.pieces.size()] : std::min(first + size, x.shape[axis]);
    items.pieces.push_back({part(x, axis, first, end)});
    first = end;
  }
  require(first == x.shape[axis], "its parts do not add up to its axis");
  return as_value(in.builder, std::move(items));
}

Results join_items(const Operands& in) {
  const Sequence& items = sequence_in(in[0]);
  return in.flag("new_axis") ? items.stacked(in.integer("axis")) : items.joined(in.integer("axis"));
}

}  // namespace

void add_sequences(OperatorTable& table) {
  table["SequenceEmpty"] = {kSequence, [](const Operands& in) { return as_value(in.builder, {}); }};
  table["SequenceConstruct"] = {kSequence, construct_sequence};
  table["SequenceInsert"] = {kSequence, insert_item};
  table["SequenceErase"] = {kSequence, erase_item};
  table["SequenceAt"] = {kSequence, item_at};
  table["SequenceLength"] = {kSequence, [](const Operands& in) {
                               return in.builder.from_lengths({sequence_in(in[0]).length()}, {});
                             }};
  table["SplitToSequence"] = {kSequence, split_to_sequence};
  table["ConcatFromSequence"] = {kSequence, join_items};
}

}  // namespace pl::onnx
