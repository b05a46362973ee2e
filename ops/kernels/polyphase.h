#pragma once

#include "engine/shape.h"

namespace pl {

/// A resampler's filter: a row of taps for each of `phases` positions from one input frame to the next, and
/// one more for the next frame itself. Each output lies `down / up` of a frame after the one before. If there
/// are fewer phases than `up`, it blends the two rows on either side.
template <class T>
struct Polyphase {
  /// Rows are padded with zeros to `row_width`, a whole number of vectors.
  const T* rows;
  Index row_width;
  Index taps;
  Index phases;
  Index up;
  Index down;
};

/// Writes `count` outputs of one channel, `stride` apart. The first has its window at `input`, and lies
/// `within / up` of a frame past its phase 0.
template <class T>
using PolyphaseKernel = void (*)(const Polyphase<T>& filter, const T* input, Index within, T* output,
                                 Index stride, Index count);

template <class T>
PolyphaseKernel<T> polyphase_kernel();

}  // namespace pl
