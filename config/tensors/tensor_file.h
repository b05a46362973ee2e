#pragma once

#include "config/files.h"

namespace pl {

struct TensorFile {
  /// Float64, unless float32 holds the file's numbers exactly.
  Tensor tensor;
  /// For audio.
  std::optional<double> rate;
};

/// Reads `file.npy`, `file.safetensors#key`, text or an audio file (as [frames, channels]), relative to
/// `folder`.
TensorFile read_tensor_file(std::string_view reference, const std::filesystem::path& folder, Files& files);

}  // namespace pl
