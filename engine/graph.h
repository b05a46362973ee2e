#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "engine/op.h"

namespace pl {

/// A node's place in its graph. Each node has one result, so this also names a value.
using NodeId = std::int32_t;

/// An input (no op, no constant), a constant, or an op applied to earlier nodes.
struct Node {
  std::string name;
  OpPtr op;
  std::vector<NodeId> inputs;
  FrameType type;
  /// A constant is one frame that stands at every instant.
  std::optional<Tensor> constant;

  template <class ConcreteOp>
  const ConcreteOp* as() const {
    return dynamic_cast<const ConcreteOp*>(op.get());
  }
  /// "node 'name' (op)", for errors.
  std::string place() const;
};

struct GraphInput {
  std::string name;
  NodeId node;
  /// Frames a second, if known.
  std::optional<double> rate;
};

struct GraphOutput {
  std::string name;
  NodeId node;
};

/// A number that each stream may change while it runs.
struct GraphParameter {
  std::string name;
  /// Its value until then.
  double value;
  /// What it may be set to, both ends included.
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
  /// For display, such as "dB".
  std::string unit;

  bool allows(double wanted) const noexcept { return wanted >= min && wanted <= max; }
  /// Throws an Error that gives the range, unless it `allows` the value.
  void check(double wanted) const;
  bool operator==(const GraphParameter&) const = default;
};

/// A dataflow graph over signals, written for whole clips. A node can only name earlier nodes, so the
/// order of the nodes is an order of evaluation, and each node's type is inferred as it is added.
class Graph {
 public:
  NodeId add_input(std::string name, FrameType type, std::optional<double> rate = {});
  NodeId add_constant(std::string name, Tensor value);
  /// Throws the op's Error if the inputs do not suit it; the caller adds the place.
  NodeId add(std::string name, OpPtr op, std::vector<NodeId> inputs);
  void add_output(std::string name, NodeId node) { outputs_.push_back({std::move(name), node}); }
  void add_parameter(GraphParameter parameter) { parameters_.push_back(std::move(parameter)); }
  void clear_outputs() { outputs_.clear(); }
  void rename(NodeId id, std::string name) { nodes_[id].name = std::move(name); }

  /// Adding a node invalidates references to the others.
  const Node& operator[](NodeId id) const { return nodes_[id]; }
  NodeId size() const { return static_cast<NodeId>(nodes_.size()); }
  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<GraphInput>& inputs() const { return inputs_; }
  const std::vector<GraphOutput>& outputs() const { return outputs_; }
  const std::vector<GraphParameter>& parameters() const { return parameters_; }

  std::vector<FrameType> types_of(std::span<const NodeId> ids) const;
  /// How many times each node is read, by other nodes or as an output.
  std::vector<int> count_uses() const;

 private:
  std::vector<Node> nodes_;
  std::vector<GraphInput> inputs_;
  std::vector<GraphOutput> outputs_;
  std::vector<GraphParameter> parameters_;
};

}  // namespace pl
