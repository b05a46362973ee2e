#include <algorithm>

#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"
#include "ops/math/fused_elementwise.h"
#include "ops/rewrites/rewrites.h"

namespace pl {
namespace {

/// An elementwise node's function as terms, if a fused op can read its inputs.
std::optional<std::vector<FusedElementwise::Term>> terms_of(const Graph& graph, const Node& node) {
  // A fused op writes out one period of each constant.
  constexpr Index kLongestPeriod = 1 << 16;
  if (const auto* fused = node.as<FusedElementwise>()) return fused->terms();
  if (const auto* activation = node.as<Activation>()) return {{{activation->function()}}};
  const auto* arithmetic = node.as<Arithmetic>();
  const auto suits = [&](NodeId id) {
    const FrameType& type = graph[id].type;
    return graph[id].constant ? element_count(repeating_axes(type.shape, node.type.shape)) <= kLongestPeriod
                              : type.size() == node.type.size();
  };
  if (arithmetic == nullptr || !std::all_of(node.inputs.begin(), node.inputs.end(), suits))
    return std::nullopt;
  return {{{arithmetic->function(), {.number = 0}, {.number = 1}}}};
}

/// A fused op under construction, and the nodes that it reads.
struct Fusion {
  FusedElementwise::Operand read(NodeId id) {
    const Index number = std::find(inputs.begin(), inputs.end(), id) - inputs.begin();
    if (number == std::ssize(inputs)) inputs.push_back(id);
    return {.number = number};
  }

  /// Adds the terms of a node whose inputs are `operands`, and returns its result.
  FusedElementwise::Operand append(const std::vector<FusedElementwise::Term>& added,
                                   const std::vector<FusedElementwise::Operand>& operands) {
    const Index first = std::ssize(terms);
    const auto moved = [&](FusedElementwise::Operand operand) {
      return operand.is_term ? FusedElementwise::Operand{true, first + operand.number}
                             : operands[operand.number];
    };
    for (const FusedElementwise::Term& term : added)
      terms.push_back({term.function, moved(term.x), moved(term.y)});
    return {true, std::ssize(terms) - 1};
  }

  std::vector<FusedElementwise::Term> terms;
  std::vector<NodeId> inputs;
};

}  // namespace

std::optional<NodeId> fuse_elementwise(Rewriter& rewriter, const Node& node) {
  // Each fusion copies the terms, so a long chain would take quadratic time.
  constexpr std::size_t kMostTerms = 16;
  Graph& graph = rewriter.graph;
  const auto own = terms_of(graph, node);
  // A fused op that is already made may read one input in several terms.
  if (!own || node.as<FusedElementwise>() || node.type.size() == 0) return std::nullopt;
  Fusion fused;
  std::vector<FusedElementwise::Operand> operands;
  for (const NodeId id : node.inputs) {
    const auto inner = rewriter.has_one_reader(id) ? terms_of(graph, graph[id]) : std::nullopt;
    if (!inner || fused.terms.size() + inner->size() >= kMostTerms) {
      operands.push_back(fused.read(id));
      continue;
    }
    std::vector<FusedElementwise::Operand> sources;
    for (const NodeId source : graph[id].inputs) sources.push_back(fused.read(source));
    operands.push_back(fused.append(*inner, sources));
  }
  if (fused.terms.empty()) return std::nullopt;
  fused.append(*own, operands);
  return graph.add(node.name, std::make_shared<FusedElementwise>(std::move(fused.terms), node.type.shape),
                   fused.inputs);
}

}  // namespace pl
