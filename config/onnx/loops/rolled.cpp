#include "config/onnx/loops/rolled.h"

#include <algorithm>
#include <utility>

#include "config/lowering/elementwise.h"
#include "config/lowering/loops/sequence.h"
#include "config/lowering/loops/states.h"
#include "config/lowering/movement.h"
#include "config/lowering/time.h"
#include "config/onnx/loops/carried_values.h"
#include "config/onnx/loops/final_state.h"
#include "config/onnx/loops/step_ops.h"
#include "engine/error.h"
#include "ops/shape/rearrange.h"

namespace pl::onnx {
namespace {

using Role = CarriedRole::Kind;

constexpr std::string_view kReadsResults = "its steps read back other results than the last";

/// The body's inputs that follow from the step's number.
NamedValues counted_inputs(const LoopNode& loop, const std::vector<CarriedRole>& roles, StepValues& values) {
  NamedValues inputs;
  inputs[loop.number] = values.number();
  inputs[loop.condition_input] = loop.in.builder.scalar(1, Element::Bool);
  for (std::size_t i = 0; i < roles.size(); ++i) {
    const auto& [input, output, initial] = loop.carried[i];
    if (roles[i].kind == Role::Unchanged) inputs[input] = initial;
    if (roles[i].kind != Role::Counter) continue;
    inputs[input] = values.number() * roles[i].increment +
                    (initial.is_symbolic() ? values.length_stand_in(initial) : initial);
  }
  return inputs;
}

/// While it lives, random ops draw anew in each step.
class DrawsByStep {
 public:
  explicit DrawsByStep(Steps& steps) : builder_(steps.builder()), outer_(builder_.draws.call_number) {
    Value number = steps.values().number();
    if (steps.period() > 0 && outer_)
      number = number + steps.in_each_step(builder_.wrap(*outer_, Element::Integer, {})) *
                            static_cast<double>(steps.period());
    // A model that only tries whether its windows can share their work has no number for them.
    if (outer_ || !builder_.clip().in_window) builder_.draws.call_number = builder_.stored(number);
  }
  ~DrawsByStep() { builder_.draws.call_number = outer_; }
  DrawsByStep(const DrawsByStep&) = delete;
  DrawsByStep& operator=(const DrawsByStep&) = delete;

 private:
  Builder& builder_;
  std::optional<NodeId> outer_;
};

/// Where the steps write in a tensor: position `first` + t along `axis`, and all of the other axes.
struct WrittenRows {
  Index axis;
  Index first;
};

WrittenRows find_written_rows(Steps& steps, const Value& tensor, const Value& indices) {
  constexpr std::string_view kScattered =
      "its steps do not each write the next row of the tensor that they fill";
  const std::optional<Formulas> formulas = steps.values().formulas(indices);
  const Index depth = indices.rank() > 0 ? indices.shape.back() : 0;
  if (!formulas || formulas->empty() || depth > tensor.rank()) refuse_streaming(kScattered);
  const auto moving =
      std::find_if(formulas->begin(), formulas->begin() + depth, [](auto& x) { return !x.constant(); });
  const std::optional<Progression> rise =
      moving < formulas->begin() + depth ? as_progression(*moving) : std::nullopt;
  if (!rise || rise->slope != 1 || rise->offset.constant().value_or(-1) < 0) refuse_streaming(kScattered);
  const Index axis = moving - formulas->begin();
  Shape row(tensor.shape.begin(), tensor.shape.begin() + depth);
  row[axis] = 1;
  if (element_count(row) * depth != std::ssize(*formulas) || (tensor.time && !tensor.has_time_on(axis)))
    refuse_streaming(kScattered);
  Shape at(depth);
  for (Index i = 0; i < std::ssize(*formulas); ++i) {
    if ((*formulas)[i] != (i % depth == axis ? *moving : Formula(static_cast<double>(at[i % depth]))))
      refuse_streaming(kScattered);
    if (i % depth == depth - 1) next_position(at, row);
  }
  return {axis, as_setting(*rise->offset.constant())};
}

class Roller {
 public:
  Roller(const LoopNode& loop, Steps steps)
      : loop_(loop), steps_(std::move(steps)), builder_(loop.in.builder), roles_(find_carried_roles(loop)) {}

  Results run() && {
    import_body();
    builder_.begin(loop_.in.node.name, loop_.in.node.type);
    std::vector<LoopState> states;
    std::vector<Value> wanted;
    for (std::size_t i = 0; i < roles_.size() + loop_.gathered.size(); ++i) {
      const std::string name = name_of_step_value(i);
      if (name.empty()) continue;
      const Value value = in_step(outputs_.at(name));
      if (i < roles_.size() && roles_[i].kind == Role::State) states.push_back(state_of(i, value));
      if (loop_.wants(i)) wanted.push_back(value);
    }
    for (const Readback& readback : readbacks_) {
      if (std::optional<LoopState> state = state_of(readback)) {
        states.push_back(*std::move(state));
      } else {
        steps_.values().forbid(readback.stand_in, kReadsResults);
      }
    }
    wanted = feed_back(steps_, states, std::move(wanted));

    builder_.begin(loop_.in.node.name, loop_.in.node.type);
    Results results;
    auto next = wanted.begin();
    for (std::size_t i = 0; i < roles_.size() + loop_.gathered.size(); ++i) {
      const Value each =
          loop_.wants(i) && !name_of_step_value(i).empty() ? *next++ : builder_.scalar(0, Element::Float);
      results.push_back(!loop_.wants(i)     ? each
                        : i < roles_.size() ? final_value(i, each)
                                            : steps_.stacked(each));
    }
    return results;
  }

 private:
  /// A step's read of what the loop has gathered in one of its carried values. If that is the result of the
  /// step before, as `out[-1]` and `y[t - 1]` are, it is a state.
  struct Readback {
    std::size_t carried;
    Value stand_in;
    /// For a tensor that is written in place: which row of which axis.
    Index axis = 0;
    Formula row;
  };

  /// The body's value that the node's output `i` is made from in each step, if one is needed.
  std::string name_of_step_value(std::size_t i) const {
    if (i < roles_.size() && roles_[i].kind == Role::State) return loop_.carried[i].output;
    if (i >= roles_.size()) return loop_.wants(i) ? loop_.gathered[i - roles_.size()] : "";
    return roles_[i].node == nullptr ? "" : roles_[i].node->inputs[roles_[i].kind == Role::Written ? 2 : 1];
  }

  void import_body() {
    inputs_ = counted_inputs(loop_, roles_, steps_.values());
    for (const auto& [name, x] : loop_.scanned) inputs_[name] = steps_.split(x);
    std::vector<std::string> names;
    for (std::size_t i = 0; i < roles_.size() + loop_.gathered.size(); ++i) {
      if (const std::string name = name_of_step_value(i); !name.empty()) names.push_back(name);
      if (i < roles_.size() && roles_[i].kind == Role::Written) names.push_back(roles_[i].node->inputs[1]);
    }
    const std::set<std::string> needed = loop_.body.inputs_needed(names);
    for (std::size_t i = 0; i < roles_.size(); ++i) {
      const auto& [input, output, initial] = loop_.carried[i];
      if (inputs_.contains(input)) continue;
      if (roles_[i].kind == Role::State) {
        if (initial.time || initial.sequence)
          refuse_streaming("it carries a value as long as the clip from step to step");
        inputs_[input] = steps_.values().stand_in(initial);
      } else if (roles_[i].kind == Role::Written) {
        // PyTorch also reads the row that it is about to write, but only for its shape.
        if (initial.time && initial.time->length.slope() != steps_.count().slope())
          refuse_streaming(kReadsResults);
        inputs_[input] = steps_.values().stand_in(initial, kReadsResults);
        gatherers_[inputs_[input].node] = i;
      } else if (roles_[i].kind == Role::Appended) {
        inputs_[input] = as_value(builder_, {});
        gatherers_[inputs_[input].node] = i;
      } else if (needed.contains(input)) {
        refuse_streaming(kReadsResults);
      }
    }
    const DrawsByStep draws(steps_);
    const std::vector<Value> values =
        loop_.body.import(inputs_, names, [&](Operands& in, const NodeImport& import) {
          const std::optional<Value> earlier = read_back(in);
          return earlier ? Results(*earlier) : import_in_step(steps_, in, import);
        });
    for (std::size_t i = 0; i < names.size(); ++i) outputs_[names[i]] = values[i];
  }

  /// A stand-in for the node's result, if it picks from what the loop gathers.
  std::optional<Value> read_back(const Operands& in) {
    for (std::size_t n = 0; n < in.inputs.size(); ++n) {
      if (!in.has(n) || !gatherers_.contains(in[n].node) || in.node.type == "Identity") continue;
      const std::size_t i = gatherers_.at(in[n].node);
      if (in[n].sequence) {
        const Sequence& first = sequence_in(loop_.carried[i].initial);
        const bool is_last =
            in.node.type == "SequenceAt" && n == 0 && in[1].is_constant() && in[1].integer() == -1;
        if (!is_last || first.pieces.empty() || first.pieces.back().is_run || first.pieces.back().value.time)
          refuse_streaming(kReadsResults);
        return readbacks_.emplace_back(Readback{i, steps_.values().stand_in(first.pieces.back().value)})
            .stand_in;
      }
      // A transposed or reshaped tensor may have the same node.
      const Value& tensor = inputs_.at(loop_.carried[i].input);
      const bool is_itself = in[n].shape == tensor.shape && in[n].order == tensor.order;
      if (in.node.type != "Gather" || n != 0 || !is_itself || in[1].rank() != 0) continue;
      const Index axis = tensor.axis(in.integer("axis", 0));
      const std::optional<Formulas> row = steps_.values().formulas(in[1]);
      if (!row || (tensor.time && !tensor.has_time_on(axis))) continue;
      Value frame = tensor.framewise();
      frame.shape.erase(frame.shape.begin() + axis);
      return readbacks_.emplace_back(Readback{i, steps_.values().stand_in(frame), axis, row->front()})
          .stand_in;
    }
    return std::nullopt;
  }

  std::optional<LoopState> state_of(const Readback& read) {
    const auto& [input, output, all] = loop_.carried[read.carried];
    const std::string name = loop_.in.node.name + "/" + input;
    const Value next = in_step(outputs_.at(name_of_step_value(read.carried)));
    if (all.sequence) {
      if (next.shape != read.stand_in.shape) return std::nullopt;
      return LoopState{name, all.sequence->pieces.back().value, read.stand_in, next};
    }
    const auto [axis, first] =
        find_written_rows(steps_, all, outputs_.at(roles_[read.carried].node->inputs[1]));
    const auto before = static_cast<double>(first - 1);
    if (axis != read.axis || first < 1 || read.row != Formula::frame(0, steps_.count()) + before)
      return std::nullopt;
    return LoopState{name, squeeze(slice(all, axis, before, before + 1), {axis}), read.stand_in,
                     reshape_frames(next, read.stand_in.shape, {})};
  }

  Value in_step(const Value& x) {
    require(!x.sequence, "it gathers sequences");
    return x.is_symbolic() ? steps_.values().length_stand_in(x) : steps_.in_each_step(x);
  }

  LoopState state_of(std::size_t i, const Value& next) const {
    const auto& [input, output, initial] = loop_.carried[i];
    if (next.shape != initial.shape) {
      throw Error("its state '" + input + "' starts as " + to_string(initial.shape) +
                      ", but a step makes it " + to_string(next.shape),
                  "give the initial state the shape of the later ones");
    }
    return {loop_.in.node.name + "/" + input, initial, inputs_.at(input), next};
  }

  /// What a carried value is after the last step. `each` is what the body makes for it in each step.
  Value final_value(std::size_t i, const Value& each) {
    const Value& initial = loop_.carried[i].initial;
    const CarriedRole& role = roles_[i];
    switch (role.kind) {
      case Role::State: return final_state(steps_, initial, each);
      case Role::Unchanged: return initial;
      case Role::Counter: return final_count(steps_, initial, role.increment);
      case Role::Written: return written(initial, outputs_.at(role.node->inputs[1]), each);
      default: break;
    }
    require(role.kind == Role::Appended || !initial.sequence,
            "it is given a sequence where a tensor belongs");
    Sequence items = role.kind == Role::Appended ? sequence_in(initial) : Sequence{};
    if (role.kind == Role::Joined && initial.size() > 0) items.pieces.push_back({initial});
    items.pieces.push_back({steps_.stacked(each), true});
    if (role.kind == Role::Appended) return as_value(builder_, std::move(items));
    return items.joined(Operands{builder_, *role.node}.integer("axis"));
  }

  Value written(const Value& tensor, const Value& indices, const Value& row) {
    const auto [axis, first] = find_written_rows(steps_, tensor, indices);
    Shape shape = tensor.shape;
    shape.erase(shape.begin() + axis);
    const Length size = tensor.dimension(axis);
    const Length end = steps_.count() + static_cast<double>(first);
    require(min(end, size) == end, "it writes past the end of a tensor");
    std::vector<Value> parts{move_axis(steps_.stacked(reshape_frames(row, shape, {})), 0, axis)};
    if (first > 0) parts.insert(parts.begin(), slice(tensor, axis, 0, static_cast<double>(first)));
    if (end != size) parts.push_back(slice(tensor, axis, end, size));
    return concat(std::move(parts), axis);
  }

  const LoopNode& loop_;
  Steps steps_;
  Builder& builder_;
  std::vector<CarriedRole> roles_;
  NamedValues inputs_;
  NamedValues outputs_;
  /// The carried values that gather results, by the nodes that stand in for them.
  std::map<NodeId, std::size_t> gatherers_;
  std::vector<Readback> readbacks_;
};

}  // namespace

std::optional<Length> count_steps(const LoopNode& loop) {
  if (loop.first_condition) return std::nullopt;
  if (loop.condition_output.empty() || loop.most_steps == Length(0)) return loop.most_steps;
  Builder& builder = loop.in.builder;
  // Only the formula of the step's number matters here, so any signal can stand in for it.
  const NodeId clip = builder.clip().fastest_input;
  const NodeId any_number = builder.add(make_remap(Tensor::filled({}, 0)), {clip});
  const Value wide = builder.wrap(any_number, Element::Float, {});
  StepValues values(builder, builder.stored(wide, {}, Element::Integer), kEndlessSteps);
  const auto follow_numbers = [&](Operands& in, const NodeImport& import) {
    const auto any = [&](const auto& test) {
      return std::any_of(in.inputs.begin(), in.inputs.end(),
                         [&](auto& input) { return input && test(*input); });
    };
    if (!any([&](const Value& x) { return values.is_marked(x.node); })) return import(in);
    if (any([&](const Value& x) { return !values.formulas(x); }))
      refuse_streaming("its condition reads the signal");
    stand_in_for_lengths(values, in);
    return import(in);
  };
  std::optional<Value> condition;
  try {
    const NamedValues inputs = counted_inputs(loop, find_carried_roles(loop), values);
    condition = loop.body.import(inputs, {loop.condition_output}, follow_numbers).front();
  } catch (const Error&) {
    // The condition reads a state or the signal. Any real fault shows again when the body is imported.
    return std::nullopt;
  }
  const std::optional<Length> steps = steps_while(values, *condition);
  return steps ? std::optional(fewer_steps(*steps, loop.most_steps)) : std::nullopt;
}

Results roll(const LoopNode& loop, Steps steps) { return Roller(loop, std::move(steps)).run(); }

}  // namespace pl::onnx
