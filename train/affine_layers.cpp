#include "train/affine_layers.h"

#include <algorithm>

#include "ops/conv/conv.h"
#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"

namespace pl {
namespace {

class LayerFinder {
 public:
  LayerFinder(const Network& network, std::span<const double> weights, std::span<const Tensor> numbered)
      : network_(network),
        graph_(network.graph()),
        weights_(weights),
        numbered_(numbered),
        uses_(graph_.graph().count_uses()),
        is_claimed_(weights.size()) {}

  std::vector<AffineLayer> find() {
    for (NodeId id = 0; id <= graph_.output(); ++id) {
      if (graph_.role(id) != TrainingGraph::Role::Computed || !graph_.varies(id)) continue;
      if (const auto* conv = graph_.graph()[id].as<Conv>()) add_conv(id, conv->params());
      if (const auto* arithmetic = graph_.graph()[id].as<Arithmetic>())
        add_arithmetic(id, arithmetic->function());
    }
    mark_first();
    mark_last();
    return layers_;
  }

 private:
  bool is_constant(NodeId id) const { return graph_.role(id) == TrainingGraph::Role::Constant; }

  AffineLayer* layer_giving(NodeId id) {
    const auto found = std::find_if(layers_.begin(), layers_.end(),
                                    [&](const AffineLayer& layer) { return layer.output == id; });
    return found == layers_.end() ? nullptr : &*found;
  }

  /// The place of an element of a constant, if it is a trained number as it stands, which no layer has yet.
  std::optional<Index> claim(NodeId constant, Index element) {
    if (!graph_.varies(constant)) return std::nullopt;
    const double number = numbered_[constant].at(element);
    if (!(number >= 1 && number <= static_cast<double>(weights_.size()))) return std::nullopt;
    const Index place = static_cast<Index>(number) - 1;
    if (is_claimed_[place] ||
        static_cast<float>(weights_[place]) != static_cast<float>(network_.constant(constant).at(element)))
      return std::nullopt;
    is_claimed_[place] = true;
    return place;
  }

  void keep(AffineLayer layer) {
    if (layer.has_weights() || layer.has_bias()) layers_.push_back(std::move(layer));
  }

  void add_conv(NodeId id, const ConvParams& conv) {
    const std::vector<NodeId>& operands = graph_.operands(id);
    if (operands.size() != 3 || !conv.is_plain()) return;
    const Index rows = conv.out_channels(), width = conv.weights.size() / rows,
                reads = conv.weights.shape()[1];
    AffineLayer layer{.input = operands[0], .output = id, .in_channels = conv.in_channels()};
    for (Index r = 0; r < rows; ++r) {
      AffineLayer::Row& row = layer.rows.emplace_back();
      const Index first_channel = r / (rows / conv.groups) * reads;
      for (Index i = 0; i < width; ++i) {
        if (const auto place = claim(operands[1], r * width + i))
          row.weights.push_back({*place, first_channel + i / (width / reads)});
      }
      row.bias = claim(operands[2], r);
    }
    keep(std::move(layer));
  }

  void add_arithmetic(NodeId id, Binary function) {
    const Node& node = graph_.graph()[id];
    const bool is_swapped = is_constant(node.inputs[0]);
    const NodeId signal = node.inputs[is_swapped ? 1 : 0], constant = node.inputs[is_swapped ? 0 : 1];
    if (!is_constant(constant) || graph_.graph()[signal].type.shape != node.type.shape) return;
    const Tensor& value = network_.constant(constant);
    const Index rows = value.size();
    if (rows > 1 && value.shape().back() != rows) return;

    AffineLayer own{
        .input = signal, .output = id, .in_channels = rows, .rows = std::vector<AffineLayer::Row>(rows)};
    if (function == Binary::Mul) {
      for (Index r = 0; r < rows; ++r) {
        if (const auto place = claim(constant, r)) own.rows[r].weights.push_back({*place, r});
      }
    } else if (function == Binary::Add || (function == Binary::Sub && !is_swapped)) {
      AffineLayer* before = layer_giving(signal);
      const bool joins = before != nullptr && !before->has_bias() && std::ssize(before->rows) == rows &&
                         uses_[signal] == 1 && graph_.varies(constant);
      AffineLayer& layer = joins ? *before : own;
      for (Index r = 0; r < rows; ++r) layer.rows[r].bias = claim(constant, r);
      layer.bias_sign = function == Binary::Add ? 1 : -1;
      layer.output = id;
    }
    keep(std::move(own));
  }

  void mark_first() {
    std::vector<bool> follows_weights(graph_.graph().size());
    for (NodeId id = 0; id <= graph_.output(); ++id) {
      for (const NodeId input : graph_.graph()[id].inputs) {
        if (follows_weights[input]) follows_weights[id] = true;
      }
      if (AffineLayer* layer = layer_giving(id)) {
        layer->is_first = !follows_weights[layer->input];
        if (layer->has_weights()) follows_weights[id] = true;
      }
    }
  }

  /// The gain from each element of input `i` to the graph's output, given those from the node's own. Ops such
  /// as pools and fixed filters count as a gain of 1. It is empty if there is no such gain.
  std::vector<double> gains_before(const Node& node, std::size_t i, std::vector<double> gains) const {
    if (node.as<Activation>() != nullptr || graph_.graph()[node.inputs[i]].type.size() != node.type.size())
      return {};
    const auto* arithmetic = node.as<Arithmetic>();
    if (arithmetic == nullptr || arithmetic->function() == Binary::Add) return gains;
    const Binary function = arithmetic->function();
    if (function == Binary::Sub) {
      for (double& gain : gains) gain *= i == 0 ? 1 : -1;
      return gains;
    }
    const NodeId other = node.inputs[1 - i];
    if (!is_constant(other) || !(function == Binary::Mul || (function == Binary::Div && i == 0))) return {};
    const Tensor factors = network_.constant(other).broadcast_to(node.type.shape);
    for (Index e = 0; e < factors.size(); ++e) {
      if (factors.at(e) == 0) return {};
      gains[e] *= function == Binary::Mul ? factors.at(e) : 1 / factors.at(e);
    }
    return gains;
  }

  void mark_last() {
    std::vector<std::vector<double>> gains(graph_.output() + 1);
    gains.back().assign(graph_.graph()[graph_.output()].type.size(), 1);
    for (NodeId id = graph_.output(); id >= 0; --id) {
      if (gains[id].empty() || graph_.role(id) != TrainingGraph::Role::Computed) continue;
      if (AffineLayer* layer = layer_giving(id)) {
        layer->gains.assign(gains[id].begin(), gains[id].begin() + std::ssize(layer->rows));
        if (layer->has_weights()) continue;
      }
      const Node& node = graph_.graph()[id];
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        if (gains[node.inputs[i]].empty()) gains[node.inputs[i]] = gains_before(node, i, gains[id]);
      }
    }
  }

  const Network& network_;
  const TrainingGraph& graph_;
  std::span<const double> weights_;
  std::span<const Tensor> numbered_;
  std::vector<int> uses_;
  std::vector<bool> is_claimed_;
  std::vector<AffineLayer> layers_;
};

}  // namespace

std::vector<AffineLayer> find_affine_layers(const Network& network, std::span<const double> weights,
                                            std::span<const Tensor> numbered) {
  return LayerFinder(network, weights, numbered).find();
}

}  // namespace pl
