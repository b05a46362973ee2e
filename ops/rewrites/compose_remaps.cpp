#include <algorithm>
#include <map>

#include "engine/error.h"
#include "engine/limits.h"
#include "ops/rewrites/pattern.h"
#include "ops/rewrites/rewrites.h"
#include "ops/shape/rearrange.h"

namespace pl {

using namespace pattern;

namespace {

/// Whether its readers can read its inputs instead. Each would need them all, so a wide join stays.
bool is_transparent(const Node& node) {
  constexpr std::size_t kMostInputs = 64;
  return node.as<Reshape>() || (node.as<Remap>() && node.inputs.size() <= kMostInputs);
}

/// The values that a remap really reads, behind any remaps and reshapes.
class Origins {
 public:
  Origins(const Graph& graph, const Node& node) : graph_(graph), ends_(add_inputs(node)) {}
  const std::vector<NodeId>& ids() const { return ids_; }

  /// From an element's number among `node`'s inputs to its number among the origins.
  Index trace(const Node& node, Index source) const { return trace(node, ends_, source); }

 private:
  /// Returns where each input's elements end.
  Shape add_inputs(const Node& node) {
    spend_work(static_cast<double>(node.inputs.size()));
    Shape ends;
    for (const NodeId id : node.inputs) {
      ends.push_back((ends.empty() ? 0 : ends.back()) + graph_[id].type.size());
      if (is_transparent(graph_[id])) {
        if (!inner_ends_.contains(id)) inner_ends_[id] = add_inputs(graph_[id]);
      } else if (starts_.try_emplace(id, total_).second) {
        ids_.push_back(id);
        total_ += graph_[id].type.size();
        if (total_ > INT32_MAX) throw Error("its inputs are too large to rearrange", "use smaller frames");
      }
    }
    return ends;
  }

  Index trace(const Node& node, const Shape& ends, Index source) const {
    const auto end = std::upper_bound(ends.begin(), ends.end(), source);
    const NodeId id = node.inputs[end - ends.begin()];
    const Index element = source - (end == ends.begin() ? 0 : end[-1]);
    if (const auto start = starts_.find(id); start != starts_.end()) return start->second + element;
    const auto* remap = graph_[id].as<Remap>();
    return trace(graph_[id], inner_ends_.at(id), remap ? remap->sources()[element] : element);
  }

  const Graph& graph_;
  std::vector<NodeId> ids_;
  Index total_ = 0;
  std::map<NodeId, Index> starts_;
  std::map<NodeId, Shape> inner_ends_;
  Shape ends_;
};

bool is_identity(const Remap::Sources& sources, Index input_size) {
  return std::ssize(sources) == input_size &&
         std::adjacent_find(sources.begin(), sources.end(), std::greater_equal<>()) == sources.end();
}

std::optional<NodeId> absorb_reshape(Rewriter& rewriter, const Node& node) {
  Graph& graph = rewriter.graph;
  const NodeId first = node.inputs[0];
  if (graph[first].type == node.type) return first;
  if (graph[first].as<Reshape>()) return graph.add(node.name, node.op, graph[first].inputs);
  Found<Reshape> reshape;
  Found<Remap> remap;
  if (!matches(rewriter, node, op(reshape, absorbable(op(remap))))) return std::nullopt;
  return graph.add(node.name, std::make_shared<Remap>(node.type.shape, remap->sources()),
                   graph[first].inputs);
}

}  // namespace

std::optional<NodeId> compose_remaps(Rewriter& rewriter, const Node& node) {
  if (node.as<Reshape>()) return absorb_reshape(rewriter, node);
  const auto* remap = node.as<Remap>();
  if (!remap) return std::nullopt;
  Graph& graph = rewriter.graph;
  const NodeId first = node.inputs[0];
  if (node.inputs.size() == 1 && is_identity(remap->sources(), graph[first].type.size())) {
    return graph.add(node.name, make_reshape(node.type.shape), {first});
  }
  if (std::none_of(node.inputs.begin(), node.inputs.end(),
                   [&](NodeId id) { return is_transparent(graph[id]); })) {
    return std::nullopt;
  }
  // An input that is no longer read still stays: a join is as long as its shortest input.
  const Origins origins(graph, node);
  spend_work(static_cast<double>(node.type.size()) * cost::kLookUp);
  Remap::Sources sources = remap->sources();
  for (std::int32_t& source : sources) source = static_cast<std::int32_t>(origins.trace(node, source));
  return graph.add(node.name, std::make_shared<Remap>(node.type.shape, std::move(sources)), origins.ids());
}

}  // namespace pl
