#pragma once

#include <filesystem>
#include <map>

#include "config/json/json_values.h"

// A pipeline file's `arguments`. "$name" is replaced by an argument's value before a node's attributes are
// read, so an argument can be anything that an attribute can, a live parameter included.

namespace pl {

struct Argument {
  Json value;
  /// That of the file in which the value was written. If it proves to be a path, it is relative to this.
  std::filesystem::path folder;
};

using ArgumentMap = std::map<std::string, Argument>;

/// The arguments that `file`, in `folder`, declares, with those that are `given` in place of their defaults.
/// One of its live parameters may be given too, and is then an argument like the others.
ArgumentMap bind_arguments(const Json& file, const std::filesystem::path& folder, const ArgumentMap& given);

/// A node's entry, with the arguments filled in.
struct FilledNode {
  Json json;
  /// The folder of each argument that stands as a whole attribute, "NAME", or as an item of one, "NAME.KEY".
  std::map<std::string, std::filesystem::path> folders;
};

FilledNode fill_in_arguments(const Json& node, const ArgumentMap& arguments);

}  // namespace pl
