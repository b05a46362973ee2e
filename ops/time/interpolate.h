#pragma once

#include <functional>

#include "pulse/plan/streamable.h"

namespace pl {

/// A window that moves by a fraction of a frame, with weights that depend on where between frames it is.
/// Output frame t is the sum over k of weights[row_of(t), k] times input frame window.start(t) + k.
///
/// Linear interpolation at 3/2 of the rate has a stride of 2, an upsampling of 3, the row t % 3, and the rows
/// [1, 0], [1/3, 2/3] and [2/3, 1/3]. Each frame leaves once its own 2 taps are there, however long the
/// pattern is.
struct InterpolationParams {
  /// It has no dilation, and no padding at the end.
  Window window;
  /// [rows, taps]. A tap whose weight is zero is not read, so a NaN there does not spread.
  Tensor weights;
  /// Absent for t % window.upsample. It must be real-time safe.
  std::function<Index(Frames)> row_of;
};

OpPtr make_interpolation(InterpolationParams params);

}  // namespace pl
