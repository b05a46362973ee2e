#include "config/onnx/weights.h"

#include <algorithm>

#include "engine/limits.h"

namespace pl::onnx {
namespace {

/// The inputs of a layer that hold its weights and bias, if they are constant: [first, end).
std::pair<std::size_t, std::size_t> weight_inputs(const std::string& type) {
  static const std::map<std::string, std::pair<std::size_t, std::size_t>> layers{
      {"Conv", {1, 3}},
      {"ConvTranspose", {1, 3}},
      {"Gemm", {0, 3}},
      {"MatMul", {0, 2}},
      {"Einsum", {0, 64}},
      {"PRelu", {1, 2}},
      {"BatchNormalization", {1, 3}},
      {"InstanceNormalization", {1, 3}},
      {"LayerNormalization", {1, 3}},
      {"GroupNormalization", {1, 3}},
      {"RNN", {1, 4}},
      {"GRU", {1, 4}},
      {"LSTM", {1, 4}}};
  const auto found = layers.find(type);
  return found == layers.end() ? std::pair<std::size_t, std::size_t>() : found->second;
}

/// Walks a graph and its branches, and works out which stored tensors each constant value is made of.
class Search {
 public:
  explicit Search(ModelWeights& named) : named_(named) {}

  std::map<std::string, Weights::Found> run(GraphData& graph) && {
    visit(graph);
    return std::move(found_);
  }

 private:
  struct Stored {
    Literal literal;
    bool is_initialiser;
  };

  void store(const std::string& name, StoredTensor& stored, bool is_initialiser) {
    made_of_[name] = {};
    if (!stored.holds_floats()) return;
    const Tensor chosen = named_.choose(name, stored.literal().tensor);
    if (chosen.bytes() != stored.literal().tensor.bytes()) stored.replace(chosen);
    stored_.insert_or_assign(name, Stored{stored.literal(), is_initialiser});
    made_of_[name] = {name};
  }

  void visit(GraphData& graph) {
    for (auto& [name, stored] : graph.initialisers) store(name, stored, true);
    for (NodeData& node : graph.nodes) {
      for (auto& [name, attribute] : node.attributes) {
        if (auto* branch = std::get_if<std::shared_ptr<GraphData>>(&attribute)) visit(**branch);
        if (auto* stored = std::get_if<StoredTensor>(&attribute);
            stored && node.type == "Constant" && !node.outputs.empty())
          store(node.outputs.front(), *stored, false);
      }
      visit(node);
    }
  }

  void visit(const NodeData& node) {
    const auto is_constant = [&](const std::string& input) {
      return input.empty() || made_of_.contains(input);
    };
    if (node.type != "If" && std::all_of(node.inputs.begin(), node.inputs.end(), is_constant)) {
      std::set<std::string> parts;
      for (const std::string& input : node.inputs)
        parts.insert(made_of_[input].begin(), made_of_[input].end());
      // Of these ops' results, none follows from its input's numbers.
      if (node.type == "Shape" || node.type == "Size") parts.clear();
      spend_work(static_cast<double>(parts.size() * node.outputs.size()) * cost::kObject);
      for (const std::string& output : node.outputs) made_of_.emplace(output, parts);
      return;
    }
    const auto [first, end] = weight_inputs(node.type);
    const bool is_affine = node.type == "Add" || node.type == "Mul";
    const bool adds_bias =
        node.type == "Add" && std::any_of(node.inputs.begin(), node.inputs.end(),
                                          [&](auto& input) { return products_.contains(input); });
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const bool is_weights = i >= first && i < end;
      if (!(is_weights || is_affine) || !made_of_.contains(node.inputs[i])) continue;
      for (const std::string& name : made_of_[node.inputs[i]]) {
        const Stored& stored = stored_.at(name);
        // A lone number on the way is more likely an epsilon or a scale than something learnt.
        const bool is_many = stored.literal.tensor.size() > 1;
        const bool is_direct = name == node.inputs[i];
        if (is_weights ? is_many || is_direct || stored.is_initialiser
                       : stored.is_initialiser && (is_many || adds_bias))
          found_.try_emplace(name, Weights::Found{stored.literal}).first->second.readers.push_back(node.name);
      }
    }
    if (node.type == "MatMul" || node.type == "Einsum")
      products_.insert(node.outputs.begin(), node.outputs.end());
  }

  ModelWeights& named_;
  std::map<std::string, Stored> stored_;
  /// For each constant value, the stored floats that it is computed from.
  std::map<std::string, std::set<std::string>> made_of_;
  /// The results of layers that have no input for a bias.
  std::set<std::string> products_;
  std::map<std::string, Weights::Found> found_;
};

}  // namespace

Weights::Weights(GraphData& graph, const NodeRequest& request) : named_(request) {
  if (request.trace == nullptr && !request.has("weights")) return;
  found_ = Search(named_).run(graph);
  named_.check_all_used();
}

void Weights::note(const std::string& name, const Value& constant) const {
  if (!constant.builder->is_tracing()) return;
  if (const auto found = found_.find(name); found != found_.end())
    named_.note(name, constant.node, found->second.readers);
}

}  // namespace pl::onnx
