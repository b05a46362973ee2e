// A small cell that steps across a frame spends its time waiting: each step needs the one before, and takes
// about 150 cycles whether it has 4 units or 16. So the directions and groups of a layer become one cell,
// whose weights are block-diagonal. A cell that runs along time is left alone, since saved states name it.

#include <algorithm>

#include "engine/evaluate.h"
#include "ops/recurrent/recurrent.h"
#include "ops/rewrites/rewrites.h"
#include "ops/shape/rearrange.h"

namespace pl {
namespace {

/// With more, multiplying by the zeros would cost as much as the waiting did.
constexpr Index kMostUnits = 32;

/// The cells among a node's inputs that can run as one. It alone reads them, so none depends on another.
std::vector<NodeId> find_sibling_cells(const Rewriter& rewriter, const Node& node) {
  const Graph& graph = rewriter.graph;
  std::vector<NodeId> cells;
  Index units = 0;
  for (const NodeId id : node.inputs) {
    const RecurrentParams* params = recurrent_params(graph[id]);
    if (params == nullptr || params->along_time || params->emits_cell || !params->is_usual() ||
        !rewriter.has_one_reader(id)) {
      continue;
    }
    const Shape& shape = graph[id].type.shape;
    const Node& first = graph[cells.empty() ? id : cells.front()];
    if (params->cell != recurrent_params(first)->cell || shape[0] != first.type.shape[0] || shape[1] != 1 ||
        graph[graph[id].inputs[0]].constant || units + shape[2] > kMostUnits) {
      continue;
    }
    cells.push_back(id);
    units += shape[2];
  }
  return cells;
}

class MergedCells {
 public:
  MergedCells(Graph& graph, std::vector<NodeId> cells) : graph_(graph), cells_(std::move(cells)) {
    for (const NodeId id : cells_) {
      starts_.push_back(units_);
      units_ += size(id);
    }
  }

  NodeId add(const std::string& name) const {
    std::vector<NodeId> inputs;
    for (std::size_t i = 0; i < graph_[cells_[0]].inputs.size(); ++i) inputs.push_back(join_inputs(name, i));
    return graph_.add(name + "/cells", make_recurrent(joined_params()), inputs);
  }

  /// The position in the merged result of each element of one cell's.
  Tensor positions_of(std::size_t cell) const {
    const Tensor all = positions({graph_[cells_[cell]].type.shape[0], 1, units_});
    return in_order_of_steps(cells_[cell], all.sliced(2, starts_[cell], starts_[cell] + size(cells_[cell])));
  }

 private:
  Index size(NodeId cell) const { return graph_[cell].type.shape[2]; }
  const RecurrentParams& params(NodeId cell) const { return *recurrent_params(graph_[cell]); }
  Index gates() const { return params(cells_[0]).weights.shape()[0] / size(cells_[0]); }

  /// The merged cell runs forwards, so a backward one has its steps turned round.
  Tensor in_order_of_steps(NodeId cell, const Tensor& steps) const {
    Shape order = identity_order(steps.shape()[0]);
    if (params(cell).reverse) std::reverse(order.begin(), order.end());
    return take(steps, 0, order);
  }

  /// Input 0 has a block of units for each gate, and the first states have one.
  NodeId join_inputs(const std::string& name, std::size_t input) const {
    std::vector<NodeId> sources;
    std::vector<Tensor> parts;
    const Index steps = input == 0 ? graph_[cells_[0]].type.shape[0] : 1;
    const Index blocks = input == 0 ? gates() : 1;
    Index first = 0;
    for (const NodeId cell : cells_) {
      sources.push_back(graph_[cell].inputs[input]);
      parts.push_back(in_order_of_steps(cell, positions({steps, blocks, size(cell)}, first)));
      first += parts.back().size();
    }
    const OpPtr join = make_remap(concatenate(parts, 2).reshaped({steps, 1, blocks * units_}));
    return add_or_fold(graph_, name + "/cells/input." + std::to_string(input), join, sources);
  }

  RecurrentParams joined_params() const {
    RecurrentParams joined = params(cells_[0]);
    joined.reverse = false;
    joined.weights = Tensor({gates() * units_, units_}, DType::Float64);
    joined.bias = Tensor({gates() * units_}, DType::Float64);
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      const RecurrentParams& own = params(cells_[i]);
      const Index width = size(cells_[i]);
      for (Index row = 0; row < gates() * width; ++row) {
        const Index to = row / width * units_ + starts_[i] + row % width;
        joined.bias.set(to, own.bias.at(row));
        for (Index k = 0; k < width; ++k)
          joined.weights.set(to * units_ + starts_[i] + k, own.weights.at(row * width + k));
      }
    }
    return joined;
  }

  Graph& graph_;
  std::vector<NodeId> cells_;
  /// Where each cell's units begin among all of them.
  Shape starts_;
  Index units_ = 0;
};

}  // namespace

std::optional<NodeId> merge_recurrent(Rewriter& rewriter, const Node& node) {
  if (!node.as<Remap>() || node.type.size() == 0) return std::nullopt;
  const std::vector<NodeId> cells = find_sibling_cells(rewriter, node);
  if (cells.size() < 2) return std::nullopt;
  Graph& graph = rewriter.graph;
  const MergedCells merged(graph, cells);
  const NodeId all = merged.add(node.name);
  std::vector<NodeId> inputs = node.inputs;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const NodeId own = graph.add(graph[cells[i]].name, make_remap(merged.positions_of(i)), {all});
    std::replace(inputs.begin(), inputs.end(), cells[i], own);
  }
  return graph.add(node.name, node.op, inputs);
}

}  // namespace pl
