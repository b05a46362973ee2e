#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "engine/tensor.h"

namespace pl {

/// Reads `file.npy`, `file.safetensors#key` or an audio file (as [frames, channels]), relative to `folder`.
/// The result is float64 unless float32 holds the file's numbers exactly.
Tensor read_tensor_file(std::string_view reference, const std::filesystem::path& folder);

/// The rate that such a file states, if it is audio.
std::optional<double> tensor_file_rate(std::string_view reference, const std::filesystem::path& folder);

}  // namespace pl
