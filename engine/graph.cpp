#include "engine/graph.h"

#include <fmt/format.h>

#include "engine/error.h"
#include "engine/limits.h"

namespace pl {
namespace {

/// Checks a node that is about to have the number `id`.
void admit(NodeId id, const std::string& name, const FrameType& type, std::size_t inputs = 0) {
  check_limit(Limit::Nodes, id + 1, "the graph");
  element_count(type.shape);
  // Reports copy a name several times, which matters only if it is absurdly long.
  const std::size_t name_bytes = name.size() * (name.size() > 1024 ? 8 : 1);
  spend_memory(static_cast<double>(name_bytes + sizeof(Index) * (type.shape.size() + inputs)));
  // The node is an object, and its name, its op and each of its inputs are looked up.
  spend_work(cost::kObject + static_cast<double>(2 + inputs) * cost::kLookUp);
}

}  // namespace

std::string Node::place() const {
  if (!op) return fmt::format("{} '{}'", constant ? "constant" : "input", name);
  return fmt::format("node '{}' ({})", name, op->name());
}

void GraphParameter::check(double wanted) const {
  if (allows(wanted)) return;
  throw Error(fmt::format("the parameter '{}' cannot be {}", name, wanted),
              fmt::format("give a number from {} to {}{}{}", min, max, unit.empty() ? "" : " ", unit));
}

NodeId Graph::add_input(std::string name, FrameType type, std::optional<double> rate) {
  check_tensor_size(type.shape, size_of(type.dtype));
  admit(size(), name, type);
  inputs_.push_back({name, size(), rate});
  nodes_.push_back({.name = std::move(name), .type = std::move(type)});
  return size() - 1;
}

NodeId Graph::add_constant(std::string name, Tensor value) {
  FrameType type{value.shape(), value.dtype()};
  // A deferred tensor is no larger than its file, and is checked if it is ever decoded.
  if (value.coded() == nullptr) check_tensor_size(type.shape, size_of(type.dtype));
  admit(size(), name, type);
  nodes_.push_back({.name = std::move(name), .type = std::move(type), .constant = std::move(value)});
  return size() - 1;
}

NodeId Graph::add(std::string name, OpPtr op, std::vector<NodeId> inputs) {
  FrameType type = op->infer(types_of(inputs));
  check_tensor_size(type.shape, size_of(type.dtype));
  admit(size(), name, type, inputs.size());
  nodes_.push_back({std::move(name), std::move(op), std::move(inputs), std::move(type)});
  return size() - 1;
}

std::vector<FrameType> Graph::types_of(std::span<const NodeId> ids) const {
  std::vector<FrameType> types;
  for (const NodeId id : ids) types.push_back(nodes_[id].type);
  return types;
}

std::vector<int> Graph::count_uses() const {
  std::vector<int> uses(nodes_.size());
  for (const Node& node : nodes_) {
    for (const NodeId input : node.inputs) ++uses[input];
  }
  for (const GraphOutput& output : outputs_) ++uses[output.node];
  return uses;
}

}  // namespace pl
