#include "config/onnx/remedies/cuts.h"

#include <algorithm>

#include "config/onnx/importer.h"
#include "engine/limits.h"

namespace pl::onnx {
namespace {

std::vector<std::string> reads_of(const NodeData& node) {
  std::vector<std::string> names = node.inputs;
  for (const auto& attribute : node.attributes) {
    if (const auto* inner = std::get_if<std::shared_ptr<GraphData>>(&attribute.second))
      names.insert(names.end(), (*inner)->captures.begin(), (*inner)->captures.end());
  }
  spend_work(static_cast<double>(names.size() + 1) * cost::kObject);
  return names;
}

}  // namespace

std::vector<Cut> find_cuts(const GraphData& graph, const std::vector<std::string>& signals,
                           const std::vector<std::string>& outputs, std::size_t widest) {
  std::set<std::string> needed = inputs_needed(graph, outputs);
  needed.erase("");
  const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
  const auto is_live = [&](const NodeData& node) {
    return std::any_of(node.outputs.begin(), node.outputs.end(), is_needed);
  };
  std::map<std::string, std::size_t> last_reader;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    if (!is_live(graph.nodes[i])) continue;
    for (const std::string& name : reads_of(graph.nodes[i])) last_reader[name] = i;
  }
  for (const std::string& name : outputs) last_reader[name] = graph.nodes.size();

  // Those that depend on a signal, have been made, and will still be read.
  std::set<std::string> open;
  std::copy_if(signals.begin(), signals.end(), std::inserter(open, open.end()), is_needed);
  const auto is_open = [&](const std::string& name) { return open.contains(name); };
  std::vector<Cut> cuts;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    const NodeData& node = graph.nodes[i];
    const std::vector<std::string> reads = reads_of(node);
    if (!is_live(node) || std::none_of(reads.begin(), reads.end(), is_open)) continue;
    for (const std::string& name : reads) {
      if (last_reader[name] == i) open.erase(name);
    }
    std::copy_if(node.outputs.begin(), node.outputs.end(), std::inserter(open, open.end()), is_needed);
    if (std::any_of(outputs.begin(), outputs.end(), is_open)) break;
    if (open.size() <= widest) cuts.push_back({i + 1, {open.begin(), open.end()}});
  }
  return cuts;
}

}  // namespace pl::onnx
