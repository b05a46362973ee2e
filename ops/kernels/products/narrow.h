#pragma once

#include "ops/kernels/products/product.h"

// Products whose weights take fewer than 32 bits. At small pulses a large model is bound by reading its
// weights, so their bytes are its cost. They lie in panels of 4 vectors of columns, and the last panel has 2
// if those are enough.

namespace pl {

/// How a kernel finds its weights.
enum class NarrowForm {
  // A kernel widens each of these to float32 as it goes, and sums in float32.
  Float16,     ///< Times a scale for each column, which is applied to the sum
  BFloat16,    ///< Likewise
  Int8,        ///< Likewise
  Int8Blocks,  ///< Times a scale, plus an offset, for each block of rows in a column
  Int4Blocks,  ///< Likewise. A byte holds a column of the panel's first half, and above it one of the second

  /// Int8, with four rows of a column together. The kernel rounds each row of its input to 8 bits too, with a
  /// scale of that row's own, and sums integers.
  Int8Dots,
};

/// Sets the kernel and the `row_width`, which is a whole panel's.
void choose_widening_kernel(PackedWeights<float>& packed, NarrowForm form);
void choose_integer_kernel(PackedWeights<float>& packed);

/// The rows of input that a kernel takes through every panel before it goes on.
constexpr Index kNarrowRowBlock = 96;

/// The columns that the panel from column `first` has room for.
inline Index panel_width(const PackedWeights<float>& packed, Index first) {
  return 2 * (packed.columns - first) <= packed.row_width ? packed.row_width / 2 : packed.row_width;
}

/// Whether their file stored these weights narrow, or `quantize` asks for that, and they are enough to gain
/// from it. A small product's weights stay in the cache as they are.
bool may_pack_narrow(const Tensor& weights, Index columns, Quantize quantize);

/// Chooses a kernel for narrow weights, and packs for it. False if they are to be float32.
bool pack_narrow(PackedWeights<float>& packed, const Tensor& weights, const Tensor& bias, ProductHints hints);

}  // namespace pl
