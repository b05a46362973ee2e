#pragma once

#include "config/lowering/builder.h"
#include "config/onnx/weights.h"

namespace pl::onnx {

using NamedValues = std::map<std::string, Value>;

/// The graph's inputs that `outputs` depend on.
std::set<std::string> inputs_needed(const GraphData& graph, const std::vector<std::string>& outputs);

/// Adds the nodes that `outputs` depend on, and returns those values. It goes on past a refusal, so that
/// the graph holds all that could be read and the Error lists every unsupported op.
std::vector<Value> import_graph(Builder& builder, const ModelData& model, const Weights& weights,
                                NamedValues inputs, const std::vector<std::string>& outputs);

}  // namespace pl::onnx
