#pragma once

#include <functional>

#include "engine/graph.h"

namespace pl {

/// Sees each node's result, in order.
using NodeObserver = std::function<void(NodeId, const Tensor&)>;

/// Runs a graph on whole clips. Inputs and outputs are [batch, time, frame...].
std::vector<Tensor> evaluate(const Graph& graph, std::span<const Tensor> inputs,
                             const NodeObserver& observer = {});

/// Adds a node, or its value as a constant if the op is framewise and all its inputs are constant.
NodeId add_or_fold(Graph& graph, std::string name, OpPtr op, std::vector<NodeId> inputs);

}  // namespace pl
