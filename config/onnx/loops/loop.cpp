#include "config/onnx/loops/loop.h"

#include <algorithm>

#include "config/lowering/loops/sequence.h"
#include "config/lowering/movement.h"
#include "config/lowering/time.h"
#include "config/onnx/loops/rolled.h"
#include "engine/error.h"

namespace pl::onnx {
namespace {

/// A shorter loop runs as fast when it is written out.
constexpr double kFewestRolledSteps = 16;

/// A signal that the loop reads, if all that it reads is a constant or comes once for each window.
std::optional<Value> find_window(const LoopNode& loop) {
  const Builder& builder = loop.in.builder;
  std::vector<Value> read;
  const auto note = [&](const Value& x) {
    read.push_back(x);
    for (std::size_t i = 0; x.sequence && i < x.sequence->pieces.size(); ++i)
      read.push_back(x.sequence->pieces[i].value);
  };
  for (const LoopNode::Carried& carried : loop.carried) note(carried.initial);
  for (const NamedValues* values : {&loop.scanned, &loop.body.captured}) {
    for (const auto& [name, value] : *values) note(value);
  }
  std::optional<Value> window;
  for (const Value& x : read) {
    if (x.time || x.is_symbolic() || x.pending) return std::nullopt;
    if (x.is_constant()) continue;
    if (!builder.is_signal(x.node) || builder.is_first_frame(x.node) || builder.comes_at_flush(x.node))
      return std::nullopt;
    if (x.size() > 0 && (!window || x.size() < window->size())) window = x;
  }
  return window;
}

Results import_steps(const LoopNode& loop) {
  Builder& builder = loop.in.builder;
  const std::optional<Length> count = count_steps(loop);
  if (!count.value_or(loop.most_steps).constant()) {
    if (!count) refuse_streaming("whether it goes on to the next frame depends on the signal");
    if (loop.body.is_within_step()) refuse_streaming("it runs along time within each step of another loop");
    return roll(loop, Steps::along_time(builder, *count));
  }
  // Training needs the steps written out, as it cannot go back through a scan.
  const bool may_roll = count && !is_endless(*count) && count->constant() >= kFewestRolledSteps &&
                        !loop.body.is_within_step() && !builder.is_tracing() && !builder.condition;
  if (const std::optional<Value> window = may_roll ? find_window(loop) : std::nullopt) {
    try {
      return roll(loop, Steps::in_window(*window, fixed_size(*count)));
    } catch (const Error&) {
      // Its steps are not all alike. Any real fault shows again below.
    }
  }
  return unroll(loop);
}

/// The body's inputs and outputs from `first_input` and `first_output` on are the carried values.
void add_carried(LoopNode& loop, const std::vector<Value>& initial, std::size_t first_input,
                 std::size_t first_output) {
  const GraphData& graph = loop.body.graph;
  require(graph.outputs.size() >=
              std::max(first_output + initial.size(), first_output + loop.in.node.outputs.size()),
          "its body has too few outputs");
  for (std::size_t i = 0; i < initial.size(); ++i)
    loop.carried.push_back({graph.inputs[first_input + i].name, graph.outputs[first_output + i], initial[i]});
  loop.gathered.assign(graph.outputs.begin() + static_cast<Index>(first_output + initial.size()),
                       graph.outputs.end());
}

Value backwards(const Value& x) {
  if (x.has_time_on(0))
    refuse_streaming("it runs backwards along time, so its first step needs the clip's last frame");
  return slice(x, 0, -1, INT32_MIN, -1);
}

/// Entry `i` of a list that has one for each scanned input or output, and is all zeros if it is absent.
Index setting_of(const Operands& in, std::string_view name, std::size_t i) {
  const auto* values = in.attribute<Shape>(name);
  require(values == nullptr || i < values->size(), "one of its lists is too short");
  return values != nullptr ? (*values)[i] : 0;
}

Results scan_sequence(const Operands& in, const Body& body, const std::vector<Value>& inputs) {
  const Index scanned = in.integer("num_scan_inputs");
  require(scanned >= 1 && scanned <= std::ssize(inputs) && body.graph.inputs.size() == inputs.size(),
          "its inputs and those of its body do not match");
  const std::size_t states = inputs.size() - scanned;
  LoopNode loop{in, body};
  add_carried(loop, {inputs.begin(), inputs.end() - scanned}, 0, 0);
  for (std::size_t i = states; i < inputs.size(); ++i) {
    Value x = move_axis(inputs[i], inputs[i].axis(setting_of(in, "scan_input_axes", i - states)), 0);
    if (setting_of(in, in.opset < 9 ? "directions" : "scan_input_directions", i - states) != 0)
      x = backwards(x);
    // An export for one length may hold one of them as a constant.
    if (i > states && x.dimension(0).constant().has_value() != loop.most_steps.constant().has_value())
      refuse_streaming("it scans a tensor of fixed size beside the clip");
    require(i == states || x.dimension(0) == loop.most_steps, "its inputs differ in their number of steps");
    loop.most_steps = x.dimension(0);
    loop.scanned[body.graph.inputs[i].name] = x;
  }
  Results results = import_steps(loop);
  for (std::size_t i = states; i < results.size(); ++i) {
    if (!loop.wants(i)) continue;
    if (setting_of(in, "scan_output_directions", i - states) != 0) results[i] = backwards(results[i]);
    results[i] = move_axis(results[i], 0, results[i].axis(setting_of(in, "scan_output_axes", i - states)));
  }
  return results;
}

/// In opset 8 each input and output has a first axis for a batch of sequences.
Results scan_batch(const Operands& in, const Body& body) {
  if (in.has(0)) throw Error("its sequences have lengths of their own", "export the model for a later opset");
  require(in[1].rank() > 0 && !in[1].has_time_on(0) && in[1].shape[0] > 0, "its first input has no batch");
  std::vector<Sequence> batches;
  for (Index n = 0; n < in[1].shape[0]; ++n) {
    std::vector<Value> inputs;
    for (std::size_t i = 1; i < in.inputs.size(); ++i) {
      require(in[i].rank() > 0 && !in[i].has_time_on(0), "one of its inputs has no batch");
      inputs.push_back(squeeze(part(in[i], 0, n, n + 1), {0}));
    }
    const Results results = scan_sequence(in, body, inputs);
    batches.resize(results.size());
    for (std::size_t i = 0; i < results.size(); ++i) batches[i].pieces.push_back({results[i]});
  }
  Results results;
  for (const Sequence& batch : batches) results.push_back(batch.stacked(0));
  return results;
}

}  // namespace

Results import_loop(const Operands& in, const Body& body) {
  const GraphData& graph = body.graph;
  require(in.inputs.size() >= 2 && graph.inputs.size() == in.inputs.size(),
          "its inputs and those of its body do not match");
  for (const std::size_t i : {0, 1})
    require(!in.has(i) || (in[i].size() == 1 && !in[i].sequence && !in[i].time),
            "its count or its condition is not one number");
  const auto is_known = [&](std::size_t i) {
    return !in.has(i) || in[i].is_constant() || in[i].is_symbolic();
  };
  if (!is_known(0)) {
    throw Error("the number of its steps depends on the signal",
                "export the model with a fixed number of steps, or with one for each frame");
  }
  LoopNode loop{in, body, in.has(0) ? in[0].lengths().front() : Length(kEndlessSteps)};
  if (const auto most = loop.most_steps.constant())
    loop.most_steps = *most > 0 ? std::min(*most, kEndlessSteps) : 0;
  if (!is_known(1)) {
    loop.first_condition = in[1];
  } else if (in.has(1) && in[1].number() == 0) {
    loop.most_steps = 0;
  }
  std::vector<Value> initial;
  for (std::size_t i = 2; i < in.inputs.size(); ++i) initial.push_back(in[i]);
  add_carried(loop, initial, 2, 1);
  loop.number = graph.inputs[0].name;
  loop.condition_input = graph.inputs[1].name;
  if (in.has(1)) loop.condition_output = graph.outputs[0];
  return import_steps(loop);
}

Results import_scan(const Operands& in, const Body& body) {
  return in.opset < 9 ? scan_batch(in, body) : scan_sequence(in, body, in.all());
}

}  // namespace pl::onnx
