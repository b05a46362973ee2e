#include "config/json/trainable_attributes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "engine/digest.h"
#include "engine/gradient.h"
#include "engine/weight_trace.h"
#include "ops/shape/rearrange.h"

namespace pl {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

/// Uniform within 1 / sqrt(the weights of one output), as in PyTorch's layers.
Tensor random_tensor(const Shape& shape, const std::string& key, const NodeRequest& request) {
  Digest seed;
  seed.add_word(request.trace != nullptr ? request.trace->seed : 0);
  seed.add_bytes(request.name);
  seed.add_bytes(key);
  std::mt19937_64 random(seed.value());
  Tensor tensor(shape, DType::Float64);
  const bool outputs_last = key == "taps" || request.get_or<std::string>("weights_layout", "") == "HWIO";
  const Index outputs = shape.size() < 2 ? 1 : outputs_last ? shape.back() : shape.front();
  const double limit = std::sqrt(static_cast<double>(outputs) / static_cast<double>(tensor.size()));
  for (Index i = 0; i < tensor.size(); ++i)
    tensor.set(i, limit * (static_cast<double>(random() >> 11) * 0x1p-52 - 1));
  return tensor;
}

NodeId first_that(const Graph& graph, NodeId id, bool (*holds)(const Node&)) {
  while (!holds(graph[id])) ++id;
  return id;
}

bool is_weighted(const Node& node) { return node.as<Weighted>() != nullptr; }

/// Building the node again, with positions in place of the attribute's numbers, shows where each of them
/// goes.
Tensor positions_in_op(const OpSpec& op, const NodeRequest& request, const std::string& attribute) {
  Graph graph;
  NodeRequest twin{.graph = graph,
                   .inputs = {graph.add_input("", request.graph[request.inputs[0]].type)},
                   .attributes = request.attributes,
                   .dtype = request.dtype};
  twin.attributes[attribute] = positions(request.get<Tensor>(attribute).shape());
  op.build(twin);
  return graph[first_that(graph, 0, is_weighted)].as<Weighted>()->weights().front();
}

}  // namespace

bool is_trainable(const Attribute& attribute) {
  return (attribute.kind == AttributeKind::Tensor || attribute.kind == AttributeKind::TensorMap) &&
         is_among(attribute.name, {"weights", "bias", "taps", "matrix", "value"});
}

Tensor initialise_tensor(const Json& value, const std::string& key, const NodeRequest& request) {
  check_keys(value, {"shape", "init"});
  const Shape shape = read_key(value, "shape", [](const Json& list) {
    return read_each(list, [](const Json& size) { return as_integer(size, 1); });
  });
  const Json init = value.value("init", shape.size() < 2 || key == "taps" ? Json(0) : Json("random"));
  if (init.is_number()) return Tensor::filled(shape, as_number(init));
  if (init != "random") throw wrong_value(init, R"(a number, or "random")").within("'init'");
  return random_tensor(shape, key, request);
}

void trace_attributes(const OpSpec& op, const NodeRequest& request, NodeId first) {
  Graph& graph = request.graph;
  WeightTrace& trace = *request.trace;
  for (const Attribute& attribute : op.attributes) {
    const std::string& name = attribute.name;
    // A model traces its own.
    if (!is_trainable(attribute) || attribute.kind != AttributeKind::Tensor) continue;
    if (!request.has(name) || request.live.contains(name)) continue;
    if (name == "value") {
      trace.tensors.push_back(
          {.node = request.name,
           .name = name,
           .constant = first_that(graph, first, [](const Node& node) { return node.constant.has_value(); }),
           .by_default = is_among(op.name, {"add", "sub", "mul", "prelu"})});
      continue;
    }
    // One number for a bias is where each channel's starts.
    const NodeId holder = first_that(graph, first, is_weighted);
    const bool is_bias = name == "bias";
    const Tensor tensor = is_bias ? graph[holder].as<Weighted>()->weights()[1] : request.get<Tensor>(name);
    const NodeId constant = request.add_constant(tensor);
    trace.tensors.push_back({.node = request.name, .name = name, .constant = constant});
    trace.copies[holder][is_bias ? 1 : 0] = {
        constant, is_bias ? positions(tensor.shape()) : positions_in_op(op, request, name)};
  }
}

}  // namespace pl
