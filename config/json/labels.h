#pragma once

// Following the names of channels from node to node.

#include "config/graph_facts.h"
#include "config/json/json_values.h"
#include "ops/spec/op_spec.h"

namespace pl {

/// A list of names, which must differ by more than letter case, since tables and messages ignore that.
std::vector<std::string> read_labels(const Json& value);

/// The facts of a node that has just been built as `result`, given those of each of its inputs. Its labels
/// are its own `labels`, or else its input's if its op leaves each channel in its place.
ChannelFacts follow_channels(const Json& node, const NodeRequest& request, NodeId result,
                             const std::vector<ChannelFacts>& inputs);

}  // namespace pl
