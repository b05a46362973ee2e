#pragma once

#include "config/json/tensor_values.h"

namespace pl {

/// Throws if a node has a key that its op does not know.
void check_attribute_names(const Json& node, const OpSpec& op);

/// Gives `request` a node's attributes, checked against its op's, with defaults filled in.
void read_attributes(const Json& node, const OpSpec& op, const TensorSources& sources, NodeRequest& request);

/// The names that padding can have.
const std::vector<std::string>& padding_names();

}  // namespace pl
