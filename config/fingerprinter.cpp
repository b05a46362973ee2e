#include "config/fingerprinter.h"

#include <algorithm>
#include <unordered_map>

#include "engine/digest.h"
#include "ops/time/parameter.h"

namespace pl {
namespace {

/// What a node is and what it reads, without its settings.
Digest digest_wiring(const Graph& graph, NodeId id, std::span<const NodeId> reads,
                     std::span<const Fingerprint> earlier) {
  const Node& node = graph[id];
  Digest digest;
  digest.add_bytes(node.op ? node.op->name() : "");
  digest.add_word(size_of(node.type.dtype));
  for (const Index size : node.type.shape) digest.add_word(size);
  for (const NodeId input : reads) digest.add_word(earlier[input].digest);
  if (node.op || node.constant) return digest;
  const std::vector<GraphInput>& inputs = graph.inputs();
  const auto input =
      std::partition_point(inputs.begin(), inputs.end(), [&](const GraphInput& in) { return in.node < id; });
  digest.add_word(input - inputs.begin());
  digest.add_number(input->rate.value_or(0));
  return digest;
}

}  // namespace

void Fingerprinter::cover(const Graph& graph, std::uint64_t settings) {
  const auto first = static_cast<NodeId>(by_node_.size());
  // Two parts of one model may be wired alike and differ in their weights.
  std::unordered_map<std::uint64_t, Index> twins;
  bool counts_frames = false;
  for (NodeId id = first; id < graph.size(); ++id) {
    const Node& node = graph[id];
    Fingerprint fingerprint;
    Digest digest = digest_wiring(graph, id, node.inputs, by_node_);
    for (const NodeId input : node.inputs) fingerprint.parameters |= by_node_[input].parameters;
    if (const auto* op = node.as<Streamable>()) {
      // A detector's further inputs are live thresholds, and so among its settings.
      if (op->events() != EventKind::None)
        fingerprint.detector = digest_wiring(graph, id, {node.inputs.data(), 1}, by_node_).value();
      counts_frames = counts_frames || op->time_rule().counts_frames;
    }
    if (const auto* parameter = node.as<Parameter>()) {
      digest.add_bytes(graph.parameters()[parameter->index()].name);
      fingerprint.parameters = parameter_bit(parameter->index());
    } else {
      digest.add_word(twins[digest.value()]++);
      digest.add_word(settings);
    }
    fingerprint.digest = digest.value();
    by_node_.push_back(fingerprint);
  }
  for (NodeId id = first; id < graph.size(); ++id) by_node_[id].needs_first_frame = counts_frames;
}

std::vector<NodeFingerprint> Fingerprinter::list(const Graph& graph) const {
  std::vector<NodeFingerprint> all;
  for (NodeId id = 0; id < std::ssize(by_node_); ++id) {
    if (!graph[id].op) continue;
    Fingerprint fingerprint = by_node_[id];
    if (fingerprint.detector != 0) fingerprint.parameters = by_node_[graph[id].inputs.front()].parameters;
    all.push_back({graph[id].name, fingerprint});
  }
  return all;
}

}  // namespace pl
