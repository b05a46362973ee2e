#pragma once

#include "config/onnx/remedies/change.h"
#include "config/onnx/remedies/obstacle.h"

namespace pl::onnx {

struct WindowSearch {
  /// With a window that works, and its length.
  std::optional<Change> change;
  Frames length = 0;
  /// The rate of its first output, as in Timing.
  Ratio rate;
  /// Whether the model declares a symbolic length, but holds constants that suit only this one.
  bool is_baked_in = false;
  /// If none works, why the last that was tried did not.
  std::optional<Error> error;
};

/// Looks for a window on which the model loads. `fixed_length` is that of its first signal, if it has one.
WindowSearch search_windows(OnnxFile& file, const Change& base, std::optional<Frames> fixed_length);

}  // namespace pl::onnx
