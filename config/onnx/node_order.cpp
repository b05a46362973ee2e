#include "config/onnx/node_order.h"

#include <fmt/format.h>

#include <utility>

#include "engine/error.h"

namespace pl::onnx {
namespace {

using Makers = std::map<std::string_view, std::size_t>;

Makers find_makers(const GraphData& graph) {
  Makers makers;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string& name : graph.nodes[i].outputs) {
      spend_work(cost::kObject);
      if (!name.empty() && !makers.emplace(name, i).second)
        throw Error(fmt::format("the value '{}' is made twice", name), kExportAgain);
    }
  }
  return makers;
}

/// For each node, the nodes whose results it or its subgraphs read.
std::vector<std::vector<std::size_t>> find_sources(GraphData& graph) {
  const Makers makers = find_makers(graph);
  std::set<std::string_view> given;
  for (const InputData& input : graph.inputs) given.insert(input.name);
  std::vector<std::vector<std::size_t>> sources(graph.nodes.size());
  const auto note_read = [&](const std::string& name, std::vector<std::size_t>& found) {
    spend_work(cost::kLookUp + static_cast<double>(name.size()) * cost::kByte);
    if (const auto maker = makers.find(name); maker != makers.end()) return found.push_back(maker->second);
    if (name.empty() || given.contains(name) || graph.initialisers.contains(name)) return;
    if (graph.captures.insert(name).second) spend_memory(static_cast<double>(64 + name.size()));
  };
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string& name : graph.nodes[i].inputs) note_read(name, sources[i]);
    for (const auto& attribute : graph.nodes[i].attributes) {
      const auto* inner = std::get_if<std::shared_ptr<GraphData>>(&attribute.second);
      if (inner == nullptr) continue;
      for (const std::string& name : (*inner)->captures) note_read(name, sources[i]);
    }
  }
  std::vector<std::size_t> unused;
  for (const std::string& name : graph.outputs) note_read(name, unused);
  return sources;
}

}  // namespace

void sort_nodes(GraphData& graph) {
  enum class Mark { Unseen, Waiting, Placed };
  std::vector<std::vector<std::size_t>> sources = find_sources(graph);
  std::vector<Mark> marks(graph.nodes.size(), Mark::Unseen);
  std::vector<NodeData> sorted;
  // Depth first, with a stack of its own, since a chain may be as long as the model.
  std::vector<std::size_t> waiting;
  const auto need = [&](std::size_t node) {
    if (marks[node] == Mark::Waiting)
      throw Error(fmt::format("node '{}' depends on its own result", graph.nodes[node].name), kExportAgain);
    if (marks[node] == Mark::Placed) return;
    marks[node] = Mark::Waiting;
    waiting.push_back(node);
  };
  for (std::size_t next = 0; next < graph.nodes.size(); ++next) {
    for (need(next); !waiting.empty();) {
      const std::size_t node = waiting.back();
      if (sources[node].empty()) {
        sorted.push_back(std::move(graph.nodes[node]));
        marks[node] = Mark::Placed;
        waiting.pop_back();
      } else {
        need(sources[node].back());
        sources[node].pop_back();
      }
    }
  }
  graph.nodes = std::move(sorted);
}

}  // namespace pl::onnx
