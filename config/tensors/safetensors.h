#pragma once

#include <filesystem>
#include <string>

#include "engine/tensor.h"

namespace pl {

/// One tensor of a `.safetensors` file; the others are not read. `key` may be empty if there is only one.
/// Throws an Error with the cause, to which the caller adds the path.
Tensor read_safetensor(const std::filesystem::path& path, const std::string& key);

}  // namespace pl
