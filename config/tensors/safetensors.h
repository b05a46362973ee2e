#pragma once

#include <map>
#include <string>
#include <string_view>

#include "engine/tensor.h"

namespace pl {

/// One tensor of a `.safetensors` file. `key` may be empty if there is only one.
/// Throws an Error with the cause, to which the caller adds the path.
Tensor parse_safetensor(std::string_view file, const std::string& key);

/// The bytes of a `.safetensors` file.
std::string format_safetensors(const std::map<std::string, Tensor>& tensors);

}  // namespace pl
