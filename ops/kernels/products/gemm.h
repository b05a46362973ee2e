#pragma once

#include "ops/kernels/products/product.h"

// Each sets the kernel of `packed`, whose depth and columns are known, and how its weights are laid out.

namespace pl {

/// For any product.
template <class T>
void choose_tiled_kernel(PackedWeights<T>& packed, ProductHints hints);

/// For products too small for tiles to do well. It leaves others without a kernel.
template <class T>
void choose_small_kernel(PackedWeights<T>& packed, ProductHints hints);

/// Lays out the weights and the bias as `packed` says.
template <class T>
void fill_panels(PackedWeights<T>& packed, const Tensor& weights, const Tensor& bias);

}  // namespace pl
