#pragma once

#include "config/onnx/importer.h"
#include "config/onnx/inputs/binding.h"

namespace pl::onnx {

/// Adds a model's nodes to the request's graph, and returns its first output. Each of the binding's signals
/// has its node.
NodeId add_model_node(NodeRequest& request, const ModelData& model, const Weights& weights,
                      const Binding& binding, const Watcher& watch);

}  // namespace pl::onnx
