#pragma once

// Following the names of channels from node to node.

#include "config/graph_facts.h"
#include "config/json/json_values.h"
#include "ops/spec/op_spec.h"

namespace pl {

/// A list of names, which must differ by more than letter case, since tables and messages ignore that.
std::vector<std::string> read_labels(const Json& value);

/// Where each of the `wanted` names is among `labels`, in any letter case, if all of them are.
std::optional<Shape> order_of_labels(const std::vector<std::string>& wanted,
                                     const std::vector<std::string>& labels);

/// The facts of an `op` that has just been built as `result`, given those of each of its inputs. It has its
/// input's labels if it leaves each channel in its place.
ChannelFacts follow_channels(const std::string& op, const NodeRequest& request, NodeId result,
                             const std::vector<ChannelFacts>& inputs);

/// Puts a node's own `labels`, if it has any, in place of those in the `facts` of its `result`.
void apply_labels(const Json& node, const Node& result, ChannelFacts& facts);

}  // namespace pl
