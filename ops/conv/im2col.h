#pragma once

#include "engine/tensor.h"
#include "pulse/time/window.h"

namespace pl {

/// Weights [out, in / groups, kernel...] as the matrix [taps x in / groups, out] that im2col multiplies by.
Tensor weight_matrix(const Tensor& weights);

/// A convolution by eager im2col and Eigen's GEMM. `input` is [batch, axes..., channels], and so is the
/// result.
Tensor convolve(const Tensor& input, const Tensor& weights, const Tensor& bias, std::span<const Window> axes,
                Index groups);

}  // namespace pl
