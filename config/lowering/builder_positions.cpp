// The parts of builder.h that know which nodes depend on positions alone.

#include <algorithm>

#include "config/lowering/builder.h"
#include "config/lowering/positions/course.h"
#include "config/lowering/positions/evaluation.h"
#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"
#include "ops/shape/rearrange.h"

namespace pl::lowering {
namespace {

/// Formulas that repeat are read from a table, if it is small. Null otherwise.
OpPtr as_cycle(const Formulas& formulas, const FrameType& type) {
  constexpr Index kMostEntries = 1 << 16;
  // A short period is written out several times, so that each copy is long.
  constexpr Index kFewestEntries = 256;
  std::optional<Course> course = course_of(formulas);
  if (!course || course->drift != 0 || course->frames() * type.size() > kMostEntries) return nullptr;
  course->period *= ceil_div(kFewestEntries, course->period * type.size());
  const Tensor table = tabulate(formulas, {0, course->frames()}).cast(type.dtype);
  return make_cycle(table.reshaped(concatenated({course->frames()}, type.shape)),
                    {course->start, course->period});
}

}  // namespace

NodeId Builder::add_formulas(const Value& value) {
  // Every layer of a transformer asks for the same sines and cosines.
  for (const auto& [node, earlier] : formula_nodes_) {
    spend_work(cost::kLookUp);
    const bool is_alike =
        storage(earlier.element) == storage(value.element) && *earlier.formulas == *value.formulas;
    if (is_alike && earlier.time->length == value.time->length) return node;
  }
  const Formulas& formulas = *value.formulas;
  const Length& count = value.time->length;
  const FrameType type{value.shape, storage(value.element)};
  const std::optional<Interior> interior =
      value.reads_length() && count.is_monotone() ? interior_of(formulas, count) : std::nullopt;
  OpPtr op =
      interior ? make_settling_positions(compile(formulas), type,
                                         {Ratio::nearest(count.slope()), in_pipeline(count), interior->wait})
               : as_cycle(formulas, type);
  if (!op) op = make_positions(compile(formulas, clip_.input_length), type);
  const NodeId node = add(std::move(op), {counter_of(interior ? Length::variable() : count)});
  formula_nodes_.emplace(node, value);
  positional_[node] = value.reads_length() && !interior;
  return node;
}

const Formulas* Builder::formulas_in(NodeId node) const {
  const auto found = formula_nodes_.find(node);
  return found == formula_nodes_.end() ? nullptr : found->second.formulas.get();
}

void Builder::refuse_unknown_length(NodeId node) const {
  if (follows_positions(node) && positional_.at(node))
    refuse_streaming("it computes with the length of the clip, which a stream does not know");
}

void Builder::follow_positions(NodeId node) {
  const Node& added = graph()[node];
  const auto follows = [&](NodeId input) { return follows_positions(input); };
  if (std::none_of(added.inputs.begin(), added.inputs.end(), follows)) return;
  const auto is_other = [&](NodeId input) { return !follows(input) && !graph()[input].constant; };
  if (!added.op->is_framewise() || std::any_of(added.inputs.begin(), added.inputs.end(), is_other)) {
    for (const NodeId input : added.inputs) refuse_unknown_length(input);
    return;
  }
  positional_[node] = std::any_of(added.inputs.begin(), added.inputs.end(),
                                  [&](NodeId input) { return follows(input) && positional_.at(input); });
}

const Formula* Builder::known_value(NodeId node) const {
  const auto found = known_values_.find(node);
  return found == known_values_.end() ? nullptr : &found->second;
}

void Builder::follow_known_values(NodeId node) {
  const Node& added = graph()[node];
  if (known_values_.empty() || !added.op || added.type.size() != 1) return;
  std::vector<Formula> in;
  for (const NodeId input : added.inputs) {
    const std::optional<Tensor>& constant = graph()[input].constant;
    const Formula* known = known_value(input);
    if (known == nullptr && !(constant && constant->size() == 1)) return;
    in.push_back(known != nullptr ? *known : constant->at(0));
  }
  if (const auto* arithmetic = added.as<Arithmetic>()) {
    note_value(node, apply(arithmetic->function(), in[0], in[1]));
  } else if (const auto* activation = added.as<Activation>()) {
    note_value(node, apply(activation->function(), in[0]));
  } else if (added.op->name() == "where") {
    note_value(node, select(in[0], in[1], in[2]));
  } else if (keeps_elements(added)) {
    note_value(node, in[0]);
  }
}

}  // namespace pl::lowering
