#pragma once

#include "config/onnx/operator.h"
#include "config/onnx/weights.h"
#include "engine/error.h"

namespace pl::onnx {

using NamedValues = std::map<std::string, Value>;

/// Is called after each node, with the values so far, and with the reason if the node was refused. If a
/// result is missing, it may put another in its place.
using Watcher = std::function<void(const NodeData& node, NamedValues& values, const Error* refusal)>;

bool is_supported(const std::string& type);
/// Whether a value is a tensor that has been made, and neither a pending one nor a sequence.
bool is_plain(const Value& value);

/// The names of all the values that `outputs` depend on, the graph's inputs among them.
std::set<std::string> inputs_needed(const GraphData& graph, const std::vector<std::string>& outputs);

using NodeImport = std::function<Results(const Operands&)>;
/// Imports a node in its own way, or by calling `import`, perhaps with other inputs.
using NodeHook = std::function<Results(Operands& in, const NodeImport& import)>;

/// The body of a Loop or a Scan, which may be imported any number of times.
class Body {
 public:
  /// `hook` is that of the graph around it.
  Body(const Operands& in, const Weights& weights, NodeHook hook);

  /// As `import_graph`. With a `hook`, each node goes through that.
  std::vector<Value> import(NamedValues inputs, const std::vector<std::string>& outputs,
                            const NodeHook& hook = {}) const;
  std::set<std::string> inputs_needed(const std::vector<std::string>& outputs) const;
  /// A Where that is made in the name of the body's node.
  Value select(const Value& condition, const Value& if_true, const Value& if_false) const;
  /// Whether its node is itself in a body that is imported once for all the steps of a loop.
  bool is_within_step() const { return static_cast<bool>(hook_); }

  const GraphData& graph;
  /// The values that it reads from the graphs around it.
  NamedValues captured;

 private:
  const Operands& in_;
  const Weights& weights_;
  NodeHook hook_;
  /// The work that one pass over the graph is charged.
  double price_;
};

/// Adds the nodes that `outputs` depend on, and returns those values. It goes on past a refusal, so that
/// the graph holds all that could be read and the Error lists every unsupported op.
std::vector<Value> import_graph(Builder& builder, const ModelData& model, const Weights& weights,
                                NamedValues inputs, const std::vector<std::string>& outputs,
                                const Watcher& watch);

}  // namespace pl::onnx
