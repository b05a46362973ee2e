#include "config/onnx/remedies/cut_search.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "config/onnx/remedies/cuts.h"
#include "config/onnx/remedies/starts.h"
#include "pulse/plan/timing.h"

namespace pl::onnx {
namespace {

/// Streaming from a tensor is of no use if only a last activation is left.
bool has_layers(const Graph& graph) {
  return std::any_of(graph.nodes().begin(), graph.nodes().end(), [&](const Node& node) {
    return node.op && (node.op->macs(graph.types_of(node.inputs), node.type) > 0 ||
                       !streamable(node).time_rule().is_framewise());
  });
}

/// `first_after` gives the first node after one that was refused. No cut before that is worth a trial.
std::optional<Proposal> find_earliest(OnnxFile& file, const std::vector<Cut>& cuts,
                                      const std::function<std::size_t(const Obstacle&)>& first_after) {
  InnerTensors& inner = file.inner_tensors();
  std::vector<std::string> names;
  for (const Cut& cut : cuts) names.insert(names.end(), cut.tensors.begin(), cut.tensors.end());
  inner.find_shapes(names);
  Variant unfed = file.as_given();
  unfed.is_unfed = true;
  const bool had_axis = unfed.attributes.erase("axis") > 0;
  std::size_t earliest = 0;
  for (const Cut& cut : cuts) {
    std::vector<std::string> tensors;
    for (const std::string& name : cut.tensors) {
      if (const InputData* input = inner.as_input(name))
        tensors.push_back(fmt::format("'{}' {}", name, describe(*input->shape)));
    }
    if (cut.next_node < earliest || tensors.size() < cut.tensors.size()) continue;
    Proposal proposal{Change(unfed)};
    proposal.change.add_names("from", cut.tensors);
    const std::vector<InputRole> roles = file.ports_of(proposal.change.variant()).inputs;
    proposal = give_side_inputs(file, proposal, roles).back();
    const auto is_in_cut = [&](const InputRole& role) {
      return std::count(cut.tensors.begin(), cut.tensors.end(), role.input->name) > 0;
    };
    if (std::any_of(roles.begin(), roles.end(),
                    [&](auto& role) { return is_in_cut(role) && role.kind != InputRole::Kind::Signal; }))
      continue;
    // An axis that the user gave was for the model's own inputs, so this says which is meant now.
    if (had_axis) {
      Shape axes;
      for (const InputRole& role : roles) {
        if (role.kind == InputRole::Kind::Signal) axes.push_back(role.axes.front());
      }
      proposal.change.set("axis", axes);
    }
    const Attempt attempt(file, proposal.change.variant());
    earliest = first_after(attempt);
    if (attempt.error && attempt.error->is_over_limit()) return std::nullopt;
    if (!attempt.works()) continue;
    if (!has_layers(attempt.graph)) return std::nullopt;
    proposal.purpose = fmt::format("to stream the rest from the earliest {} that it can, {}",
                                   tensors.size() == 1 ? "tensor" : "tensors", fmt::join(tensors, " and "));
    return proposal;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Proposal> search_cuts(OnnxFile& file, const Variant& variant, const Obstacle& obstacle,
                                    bool may_measure) {
  constexpr std::size_t kWidest = 3;
  const Ports ports = file.ports_of(variant);
  std::vector<std::string> signals;
  for (const InputRole& role : ports.inputs) signals.push_back(role.input->name);
  const GraphData& graph = file.graph_of(variant);
  std::map<std::string, std::size_t> positions;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) positions.emplace(graph.nodes[i].name, i);
  const auto first_after = [&](const Obstacle& one) {
    return positions.contains(one.node.name) ? positions.at(one.node.name) + 1 : 0;
  };
  std::vector<Cut> wide = find_cuts(graph, signals, ports.outputs, kWidest);
  std::erase_if(wide, [&](const Cut& cut) { return cut.next_node < first_after(obstacle); });
  std::vector<Cut> single;
  std::copy_if(wide.begin(), wide.end(), std::back_inserter(single),
               [](auto& cut) { return cut.tensors.size() == 1; });
  std::erase_if(wide, [](const Cut& cut) { return cut.tensors.size() == 1; });
  if (!may_measure) {
    const auto is_dear = [&](const Cut& cut) { return file.inner_tensors().needs_measuring(cut.tensors[0]); };
    single.erase(std::find_if(single.begin(), single.end(), is_dear), single.end());
    wide.clear();
  }
  const std::optional<Proposal> found = find_earliest(file, single, first_after);
  return found ? found : find_earliest(file, wide, first_after);
}

}  // namespace pl::onnx
