#include "engine/evaluate.h"

#include <algorithm>

#include "engine/error.h"
#include "engine/limits.h"

namespace pl {
namespace {

Tensor as_clip(const Tensor& constant) { return constant.reshaped(concatenated({1, 1}, constant.shape())); }

Frames length_of_fastest(const Graph& graph, std::span<const Tensor> inputs) {
  const auto& declared = graph.inputs();
  const auto fastest =
      std::max_element(declared.begin(), declared.end(), [](auto& a, auto& b) { return a.rate < b.rate; });
  return inputs[fastest - declared.begin()].shape()[1];
}

}  // namespace

std::vector<Tensor> evaluate(const Graph& graph, std::span<const Tensor> inputs,
                             const NodeObserver& observer) {
  const Index batch = inputs.front().shape()[0];
  const Frames graph_length = length_of_fastest(graph, inputs);
  std::vector<int> uses = graph.count_uses();
  std::vector<Tensor> values(graph.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const NodeId id = graph.inputs()[i].node;
    const FrameType& type = graph[id].type;
    values[id] = inputs[i].cast(type.dtype).reshaped(concatenated({batch, inputs[i].shape()[1]}, type.shape));
  }

  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.constant) values[id] = as_clip(*node.constant);
    if (!node.op) continue;
    Clips clips{.output = node.type, .batch = batch, .graph_length = graph_length};
    for (const NodeId input : node.inputs) {
      clips.inputs.push_back(values[input]);
      clips.is_constant.push_back(graph[input].constant.has_value());
      if (--uses[input] == 0) values[input] = {};
    }
    values[id] = at_place(node.place(), [&] { return node.op->evaluate(clips); });
    if (observer) observer(id, values[id]);
  }

  std::vector<Tensor> outputs;
  for (const GraphOutput& output : graph.outputs()) outputs.push_back(values[output.node]);
  return outputs;
}

NodeId add_or_fold(Graph& graph, std::string name, OpPtr op, std::vector<NodeId> inputs) {
  const auto is_constant = [&](NodeId id) { return graph[id].constant.has_value(); };
  if (!op->is_framewise() || !std::all_of(inputs.begin(), inputs.end(), is_constant)) {
    return graph.add(std::move(name), std::move(op), std::move(inputs));
  }
  Clips clips{.is_constant = std::vector<bool>(inputs.size(), true),
              .output = op->infer(graph.types_of(inputs))};
  check_tensor_size(clips.output.shape, size_of(clips.output.dtype));
  double elements = static_cast<double>(clips.output.size());
  for (const NodeId input : inputs) elements += static_cast<double>(graph[input].type.size());
  spend_work(elements + op->macs(graph.types_of(inputs), clips.output) * cost::kVectorMultiplyAdd);
  for (const NodeId input : inputs) clips.inputs.push_back(as_clip(*graph[input].constant));
  return graph.add_constant(std::move(name), op->evaluate(clips).reshaped(clips.output.shape));
}

}  // namespace pl
