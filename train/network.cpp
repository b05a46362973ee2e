#include "train/network.h"

#include <algorithm>

#include "api/pipeline.h"
#include "ops/math/arithmetic.h"
#include "pulse/run/clips.h"

namespace pl {

using Role = TrainingGraph::Role;

Network::Network(TrainingGraph graph)
    : graph_(std::move(graph)), constants_(graph_.graph().size()), layers_(graph_.graph().size()) {
  for (NodeId id = 0; id <= graph_.output(); ++id) {
    if (graph_.role(id) == Role::Unused || graph_.role(id) == Role::Given) continue;
    const Node& node = graph_.graph()[id];
    if (node.constant) {
      constants_[id] = graph_.varies(id) ? node.constant->copy() : *node.constant;
      continue;
    }
    if (graph_.role(id) == Role::Constant) evaluate_constant(id);
    make_layer(id);
    const auto weights = std::span(graph_.operands(id)).subspan(node.inputs.size());
    if (std::any_of(weights.begin(), weights.end(), [&](NodeId held) { return graph_.varies(held); }))
      weighted_.push_back(id);
  }
}

void Network::update(ThreadPool& pool) {
  for (NodeId id = 0; id <= graph_.output(); ++id) {
    if (graph_.role(id) == Role::Constant && graph_.varies(id) && graph_.graph()[id].op)
      evaluate_constant(id);
  }
  pool.for_each(std::ssize(weighted_), [&](Index i) { make_layer(weighted_[i]); });
}

OpPtr Network::current_op(NodeId id) const {
  const Node& node = graph_.graph()[id];
  std::vector<Tensor> weights;
  for (const NodeId held : std::span(graph_.operands(id)).subspan(node.inputs.size()))
    weights.push_back(constants_[held]);
  return weights.empty() ? node.op : node.as<Weighted>()->with_weights(weights);
}

void Network::evaluate_constant(NodeId id) {
  const Node& node = graph_.graph()[id];
  Clips clips{.is_constant = std::vector<bool>(node.inputs.size(), true), .output = node.type};
  for (const NodeId input : node.inputs)
    clips.inputs.push_back(constants_[input].reshaped(concatenated({1, 1}, constants_[input].shape())));
  constants_[id] = current_op(id)->evaluate(clips).reshaped(node.type.shape);
}

void Network::make_layer(NodeId id) {
  constexpr Frames kFramesACall = 384;
  const Node& node = graph_.graph()[id];
  const OpPtr op = current_op(id);
  const std::vector<FrameType> inputs = graph_.graph().types_of(node.inputs);
  Layer& layer = layers_[id];
  if (graph_.varies(id)) {
    BackwardContext context{inputs, node.type};
    for (const NodeId input : node.inputs) context.wanted.push_back(graph_.varies(input));
    layer.backward = dynamic_cast<const Differentiable&>(*op).make_backward(context);
  }
  if (graph_.role(id) != Role::Computed) return;
  const auto& streaming = dynamic_cast<const Streamable&>(*op);
  layer.rule = streaming.time_rule();
  layer.most_frames = round_up(kFramesACall, layer.rule.window.upsample);
  StepContext context{inputs, {}, node.type, layer.most_frames, layer.most_frames};
  for (const NodeId input : node.inputs)
    context.constants.push_back(graph_.role(input) == Role::Constant ? std::optional(constants_[input])
                                                                     : std::nullopt);
  layer.step = streaming.make_step(context);
  const auto* arithmetic = node.as<Arithmetic>();
  layer.is_plain_sum = arithmetic != nullptr && arithmetic->function() == Binary::Add &&
                       context.frame_stride(0) == node.type.size() &&
                       context.frame_stride(1) == node.type.size();
}

GivenSignals Network::prepare(std::span<const Tensor> inputs) const {
  constexpr Frames kPulse = 256;
  const Timing& timing = graph_.timing();
  Graph front = graph_.graph();
  front.clear_outputs();
  GivenSignals given;
  std::vector<Frames> by_clock(timing.clocks().size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const NodeId id = front.inputs()[i].node;
    given.frames[id] = inputs[i].cast(front[id].type.dtype);
    by_clock[i] = inputs[i].shape()[0];
  }
  derive_lengths(timing.clocks(), by_clock[timing.fastest_input()], by_clock.data());
  for (NodeId id = 0; id < front.size(); ++id) {
    given.lengths.push_back(timing.clock_of(id) == kNoClock ? 1 : by_clock[timing.clock_of(id)]);
    if (graph_.role(id) == Role::Given && front[id].op) front.add_output(std::to_string(id), id);
  }
  if (front.outputs().empty()) return given;
  QueuedStream stream(plan_pipeline(front, kPulse).plan);
  const std::vector<Tensor> results = stream_clips(stream, inputs);
  for (std::size_t i = 0; i < results.size(); ++i) given.frames[front.outputs()[i].node] = results[i];
  return given;
}

Gradients Network::make_gradients(bool all) const {
  Gradients gradients(graph_.graph().size());
  for (NodeId id = 0; id <= graph_.output(); ++id) {
    if (graph_.role(id) != Role::Computed && !(all && graph_.role(id) == Role::Constant)) continue;
    for (const NodeId operand : graph_.operands(id)) {
      if (graph_.role(operand) == Role::Constant && graph_.varies(operand))
        gradients[operand] = Tensor(constants_[operand].shape(), constants_[operand].dtype());
    }
  }
  return gradients;
}

void Network::carry_back(Gradients& all) {
  const auto run_of = [&](NodeId id) {
    return FrameRun{constants_[id].bytes(), graph_.varies(id) ? all[id].bytes() : nullptr};
  };
  for (NodeId id = graph_.output(); id >= 0; --id) {
    if (graph_.role(id) != Role::Constant || !layers_[id].backward.run) continue;
    std::vector<FrameRun> operands;
    for (const NodeId operand : graph_.operands(id)) operands.push_back(run_of(operand));
    layers_[id].backward.run({0, 1, 1, operands, run_of(id), scratch_});
  }
}

}  // namespace pl
