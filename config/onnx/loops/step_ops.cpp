#include "config/onnx/loops/step_ops.h"

#include <algorithm>
#include <utility>

#include "config/lowering/loops/sequence.h"
#include "config/lowering/movement.h"
#include "config/lowering/time.h"

namespace pl::onnx {
namespace {

/// As ONNX's Gather, with indices that are formulas in the step's number.
Value gather_by_step(Steps& steps, const Operands& in, const Value& data, Index axis,
                     const Formulas& formulas, const Shape& shape) {
  const Value indices = steps.indices_by_step(formulas, shape);
  const bool is_each_frame = steps.period() == 0 && shape.empty() && data.dimension(axis) == steps.count() &&
                             formulas.front() == Formula::frame(0, steps.count());
  const Value picked =
      is_each_frame ? data : in.import_as("Gather", {data, indices}, {{"axis", Shape{axis}}});
  return steps.split(move_axis(picked, axis, 0));
}

/// Whether the steps share out that axis of `data`, rather than each looking into all of it.
bool is_shared_out(Steps& steps, const Value& data, Index axis) {
  return steps.period() == 0 ? data.has_time_on(axis) : !steps.varies(data) && !data.has_constant_node();
}

std::optional<Value> pick_by_index(Steps& steps, const Operands& in, const Value& data, Index axis,
                                   const Shape& shape) {
  if (!is_shared_out(steps, data, axis)) return std::nullopt;
  const std::optional<Formulas> formulas = steps.values().formulas(in[1]);
  if (!formulas || formulas->empty()) return std::nullopt;
  return gather_by_step(steps, in, data, axis, *formulas, shape);
}

/// A slice whose bounds on one axis move together with the step, as in `x[:, t : t + 2]`.
std::optional<Value> pick_by_slice(Steps& steps, const Operands& in) {
  const std::optional<Formulas> starts = steps.values().formulas(in[1]);
  const std::optional<Formulas> ends = steps.values().formulas(in[2]);
  if (!starts || !ends || steps.varies(in[0])) return std::nullopt;
  const Shape axes =
      Value::checked_axes(in.has(3) ? in[3].integers() : identity_order(std::ssize(*starts)), in[0].rank());
  const Shape strides = in.has(4) ? in[4].integers() : Shape(axes.size(), 1);
  require(starts->size() == axes.size() && ends->size() == axes.size() && strides.size() == axes.size(),
          "its lists differ in length");
  Value data = in[0];
  std::optional<std::size_t> moving;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::optional<Length> start = (*starts)[i].as_length();
    const std::optional<Length> end = (*ends)[i].as_length();
    if (start && end) {
      data = slice(data, axes[i], *start, *end, strides[i]);
    } else if (std::exchange(moving, i)) {
      return std::nullopt;
    }
  }
  if (!moving) return data;
  const Formula& start = (*starts)[*moving];
  const std::optional<double> width = ((*ends)[*moving] - start).constant();
  const bool falls = as_progression(start).value_or(Progression{}).slope < 0 && steps.period() == 0;
  if (!width || *width < 1 || strides[*moving] < 1 || !(is_never_negative(start) || falls))
    return std::nullopt;
  if (steps.period() == 0 && !data.has_time_on(axes[*moving])) return std::nullopt;
  Formulas indices;
  for (Index i = 0; i < as_setting(*width); i += strides[*moving]) {
    spend_work(4 * cost::kObject);
    indices.push_back(start + static_cast<double>(i));
  }
  return gather_by_step(steps, in, data, axes[*moving], indices, {std::ssize(indices)});
}

std::optional<Value> pick(Steps& steps, const Operands& in) {
  const std::string& type = in.node.type;
  if (type == "Gather")
    return pick_by_index(steps, in, in[0], in[0].axis(in.integer("axis", 0)), in[1].shape);
  if (type == "SequenceAt" && in[1].size() == 1)
    return pick_by_index(steps, in, sequence_in(in[0]).stacked(0), 0, {});
  if (type == "Slice" && in.has(2)) return pick_by_slice(steps, in);
  return std::nullopt;
}

}  // namespace

void stand_in_for_lengths(StepValues& values, Operands& in) {
  const auto op = operator_table().find(in.node.type);
  if (op == operator_table().end() || (op->second.along_time != kFramewise && in.node.type != "Concat"))
    return;
  for (std::optional<Value>& input : in.inputs) {
    if (input && input->is_symbolic()) input = values.length_stand_in(*input);
  }
}

Results import_in_step(Steps& steps, Operands& in, const NodeImport& import) {
  // These join values by themselves, which in a window may be of either rate.
  const bool is_nested = in.node.type == "Loop" || in.node.type == "Scan" || in.builder.condition;
  if (steps.period() > 0 && is_nested) refuse_streaming("it has a loop or a branch within it");
  const auto varies = [&](const std::optional<Value>& input) { return input && steps.varies(*input); };
  if (std::none_of(in.inputs.begin(), in.inputs.end(), varies)) return import(in);
  if (const std::optional<Value> picked = pick(steps, in)) return *picked;
  stand_in_for_lengths(steps.values(), in);
  for (std::optional<Value>& input : in.inputs) {
    if (input) input = steps.in_each_step(*input);
  }
  Results results = import(in);
  for (const Value& result : results) steps.in_each_step(result);
  return results;
}

}  // namespace pl::onnx
