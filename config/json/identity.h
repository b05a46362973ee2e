#pragma once

#include "config/json/json_values.h"
#include "engine/digest.h"
#include "ops/spec/op_spec.h"

// A pipeline's identity comes from what its author wrote, and not from the graph, which changes with every
// importer. Layout, key order, paths and how a number is spelt are no part of it.

namespace pl {

void add_json(Digest& digest, const Json& value);

/// A node's entry in the file, with the numbers of its tensors. Its files are added as they are read.
void add_node(Digest& digest, const Json& node, const OpSpec& op, const NodeRequest& request);
/// The same without what names the node, its inputs and its channels.
void add_settings(Digest& digest, const Json& node, const OpSpec& op, const NodeRequest& request);

}  // namespace pl
