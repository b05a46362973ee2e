#pragma once

#include "config/files.h"
#include "config/json/json_values.h"
#include "ops/spec/op_spec.h"

namespace pl {

/// Where a pipeline's tensors come from.
struct TensorSources {
  /// What paths are relative to.
  std::filesystem::path folder;
  const LoadOptions& options;
  Files& files;
  /// Those of a node's values that are arguments, and so may have been written elsewhere. As in FilledNode.
  std::map<std::string, std::filesystem::path> argument_folders;

  /// For the value of an attribute, "NAME", or of an item of one, "NAME.KEY".
  const std::filesystem::path& folder_of(const std::string& key) const;
};

/// Reads a number, nested lists, a file, an array in memory or a shape to initialise. If the attribute may be
/// live and has "$name" in it, its node is added to `request.live` under `key`, and the result is its first
/// value.
Tensor read_tensor(const Json& value, const TensorSources& sources, const Attribute& attribute,
                   const std::string& key, NodeRequest& request);

/// Whether it is "$name".
bool is_parameter(const Json& value);
/// For a value with one of those in an attribute that may not be live.
Error cannot_be_live();

}  // namespace pl
