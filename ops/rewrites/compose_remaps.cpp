#include <algorithm>

#include "engine/error.h"
#include "engine/limits.h"
#include "ops/rearrange.h"
#include "ops/rewrites/rewrites.h"

#include <map>

namespace pl {
namespace {

/// Collects the values that a remap really reads, and numbers their elements.
class Operands {
 public:
  explicit Operands(const Graph& graph) : graph_(graph) {}
  const std::vector<NodeId>& ids() const { return ids_; }

  /// The numbers of a value's elements, looking through the remap or reshape that made it.
  void list_elements(NodeId id, std::vector<std::int32_t>& numbers) {
    const Node& node = graph_[id];
    spend_work(static_cast<double>(node.type.size()) / 2);
    check_tensor_size({std::ssize(numbers)}, sizeof(std::int32_t));
    if (node.as<Reshape>()) return list_elements(node.inputs[0], numbers);
    if (const auto* remap = node.as<Remap>()) {
      std::vector<std::int32_t> inner;
      for (const NodeId input : node.inputs) list_elements(input, inner);
      for (const std::int32_t source : remap->sources()) numbers.push_back(inner[source]);
      return;
    }
    const Index index = places_.try_emplace(id, std::ssize(ids_)).first->second;
    if (index == std::ssize(ids_)) {
      if (starts_.back() + node.type.size() > INT32_MAX)
        throw Error("its inputs are too large to rearrange", "use smaller frames");
      ids_.push_back(id);
      starts_.push_back(starts_.back() + static_cast<std::int32_t>(node.type.size()));
    }
    for (std::int32_t number = starts_[index]; number < starts_[index + 1]; ++number)
      numbers.push_back(number);
  }

 private:
  const Graph& graph_;
  std::vector<NodeId> ids_;
  std::map<NodeId, Index> places_;
  std::vector<std::int32_t> starts_{0};
};

bool moves_elements(const Node& node) { return node.as<Remap>() || node.as<Reshape>(); }

bool is_identity(const std::vector<std::int32_t>& sources, Index input_size) {
  return std::ssize(sources) == input_size &&
         std::adjacent_find(sources.begin(), sources.end(), std::greater_equal<>()) == sources.end();
}

}  // namespace

std::optional<NodeId> compose_remaps(Rewriter& rewriter, const Node& node) {
  if (!moves_elements(node)) return std::nullopt;
  Graph& graph = rewriter.graph;
  const NodeId first = node.inputs[0];
  const auto* remap = node.as<Remap>();
  if (!remap) {
    if (graph[first].type == node.type) return first;
    if (graph[first].as<Reshape>()) return graph.add(node.name, node.op, graph[first].inputs);
    const auto* before = rewriter.absorbable<Remap>(first);
    if (!before) return std::nullopt;
    spend_on_table(static_cast<double>(node.type.size()), sizeof(std::int32_t));
    return graph.add(node.name, std::make_shared<Remap>(node.type.shape, before->sources()),
                     graph[first].inputs);
  }
  if (node.inputs.size() == 1 && is_identity(remap->sources(), graph[first].type.size())) {
    return graph.add(node.name, make_reshape(node.type.shape), {first});
  }
  if (std::none_of(node.inputs.begin(), node.inputs.end(),
                   [&](NodeId id) { return moves_elements(graph[id]); })) {
    return std::nullopt;
  }
  // An input that is no longer read still stays: a join is as long as its shortest input.
  Operands operands(graph);
  std::vector<std::int32_t> numbers;
  for (const NodeId input : node.inputs) operands.list_elements(input, numbers);
  spend_on_table(static_cast<double>(node.type.size()), sizeof(std::int32_t));
  std::vector<std::int32_t> sources = remap->sources();
  for (std::int32_t& source : sources) source = numbers[source];
  return graph.add(node.name, std::make_shared<Remap>(node.type.shape, std::move(sources)), operands.ids());
}

}  // namespace pl
