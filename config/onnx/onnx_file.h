#pragma once

#include "config/onnx/importer.h"
#include "config/onnx/inputs/binding.h"
#include "config/onnx/inputs/inner_tensors.h"

namespace pl::onnx {

using Attributes = decltype(NodeRequest::attributes);

/// A `model` node's settings, with some changed.
struct Variant {
  Attributes attributes;
  Quantize quantize = Quantize::None;
  std::vector<std::string> wanted_outputs;
  /// Whether the model declares its own inputs, whatever the node or the files would feed it.
  bool is_unfed = false;
};

/// The file of a `model` node. It is read once, and can then be imported any number of times.
class OnnxFile {
 public:
  /// If the node has no inputs, the model declares them, with the rates in `bare`.
  OnnxFile(NodeRequest& request, const LoadOptions& bare);

  /// Builds the node in its own graph, and returns its first output.
  NodeId add(const Watcher& watch);

  /// The node's settings as they are.
  Variant as_given() const;
  /// Builds the node with other settings, in a graph of its own whose outputs are the node's. Throws what
  /// loading it so would throw.
  Graph try_out(const Variant& variant, const Watcher& watch = {});
  /// What that would make of the model's inputs and outputs, without refusing any.
  Ports ports_of(const Variant& variant);

  /// The graph from the tensors at which the node begins.
  const GraphData& graph_of(const Variant& variant) { return model_for(variant.attributes).graph; }
  const Expectations& expected() const { return expected_; }
  InnerTensors& inner_tensors() { return inner_; }

 private:
  NodeId build(NodeRequest& request, const LoadOptions& bare, const Watcher& watch);
  const ModelData& model_for(const Attributes& attributes);
  Binder binder_for(const NodeRequest& request, const LoadOptions& bare);
  NodeRequest request_for(const Variant& variant, Graph& graph) const;

  NodeRequest& request_;
  const LoadOptions& bare_;
  const LoadOptions unfed_;
  /// The graph's size before this node.
  NodeId nodes_before_;
  ModelData model_;
  Weights weights_;
  Expectations expected_;
  InnerTensors inner_;
  /// The last model that began at inner tensors, and those.
  std::optional<std::pair<std::vector<std::string>, ModelData>> cut_;
};

}  // namespace pl::onnx
