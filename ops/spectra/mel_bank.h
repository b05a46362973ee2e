#pragma once

#include "engine/tensor.h"

namespace pl {

/// Triangular filters, evenly spaced on a mel scale.
struct MelBank {
  enum class Scale {
    Htk,     ///< Logarithmic throughout; the triangles are straight in Hz.
    Slaney,  ///< Linear up to 1 kHz; the triangles are straight in Hz.
    Kaldi,   ///< As Htk, with triangles that are straight in mels.
  };

  Index bins;
  /// The outer edges, in Hz.
  double low;
  double high;
  Scale scale;
  /// Whether each triangle has an area of 1, rather than a height of 1.
  bool normalize = false;

  /// [bins, size / 2 + 1], for a transform of `size` samples at `rate`.
  Tensor weights(Index size, double rate) const;
};

}  // namespace pl
