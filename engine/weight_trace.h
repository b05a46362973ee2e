#pragma once

#include <map>

#include "engine/graph.h"

namespace pl {

/// A tensor in the user's files that can be trained.
struct NamedWeights {
  /// The pipeline's node.
  std::string node;
  /// That node's attribute, or if `in_model` the tensor's name in its model.
  std::string name;
  bool in_model = false;
  /// Its numbers, in the shape in which the file has them.
  NodeId constant = 0;
  /// The model's nodes that use it.
  std::vector<std::string> readers;
  /// False for a number that is more likely a setting, such as an exponent.
  bool by_default = true;

  /// What messages and the file of trained weights call it.
  std::string key() const { return node + (in_model ? "/" : ".") + name; }
};

/// Loading folds constants, and hands ops their weights in whatever order suits them. This records the way
/// back, from a graph's numbers to the tensors in the user's files.
struct WeightTrace {
  /// A constant that is an op's result on earlier ones.
  struct Folding {
    OpPtr op;
    std::vector<NodeId> inputs;
  };
  /// A tensor that an op holds, as the position in a constant of each of its elements.
  struct Copy {
    NodeId constant;
    Tensor positions;
  };

  /// For tensors that are given as a shape.
  std::uint64_t seed = 0;
  std::vector<NamedWeights> tensors;
  std::map<NodeId, Folding> foldings;
  /// For each node, by their places in Weighted::weights. An op that is not Weighted cannot be trained.
  std::map<NodeId, std::map<Index, Copy>> copies;
  /// Some padding was worked out from the weights, and does not follow them as they change.
  bool pads_from_weights = false;
};

}  // namespace pl
