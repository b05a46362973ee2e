#pragma once

#include "ops/kernels/products/product.h"
#include "pulse/plan/step.h"

namespace pl {

/// A narrow float32 conv along time that gives one row a pulse. Listing its runs would cost more than its
/// arithmetic, so the kernel walks the delay line itself.
struct RowConv {
  /// Computes the first frame of a call.
  using Kernel = void (*)(const RowConv&, const Call&) noexcept;

  Kernel kernel = nullptr;
  /// Output frame t reads `runs` runs of `depth` elements, `dilation` frames apart, from frame
  /// t * stride - pad_before on.
  Frames stride;
  Frames pad_before;
  Frames dilation;
  Index runs;
  Index depth;
  /// The channels of the second input, whose weights come last.
  Index side_channels;
  /// The input that the epilogue adds, unless it is 0.
  Index residual_input;
  /// Whether tanh comes before the epilogue.
  bool applies_tanh;
  /// It has no kernel of its own.
  PackedWeights<float> packed;
};

/// The most output channels that a row conv may have on this CPU.
Index widest_row_conv();

/// Chooses the kernel, and packs for it. `weights` is [depth, columns], and `bias` is [columns].
void pack_row_conv(RowConv& conv, const Tensor& weights, const Tensor& bias, Epilogue epilogue);

}  // namespace pl
