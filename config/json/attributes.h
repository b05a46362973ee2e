#pragma once

#include <filesystem>

#include "config/json/json_values.h"
#include "ops/op_spec.h"

namespace pl {

/// A node's attributes, checked against its op's, with defaults filled in. Paths are relative to `folder`.
std::map<std::string, AttributeValue, std::less<>> read_attributes(const Json& node, const OpSpec& op,
                                                                   const std::filesystem::path& folder);

/// The names that padding can have.
const std::vector<std::string>& padding_names();

}  // namespace pl
