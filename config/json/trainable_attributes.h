#pragma once

#include "config/json/json_values.h"
#include "ops/spec/op_spec.h"

namespace pl {

/// Whether the attribute holds numbers that `fit` can change.
bool is_trainable(const Attribute& attribute);

/// The first numbers for {"shape": [...], "init": ...}. They follow from the trace's seed, the node's name
/// and `key`, and are the same on every machine.
Tensor initialise_tensor(const Json& value, const std::string& key, const NodeRequest& request);

/// Adds a built node's trainable attributes to its trace. Its parts are the graph's nodes from `first` on.
void trace_attributes(const OpSpec& op, const NodeRequest& request, NodeId first);

}  // namespace pl
