#pragma once

#include "engine/shape.h"

// Kernels that sum along part of a frame. They may read up to a vector past the end of an input.

namespace pl {

enum class Normalisation {
  Layer,       ///< Rms of x - mean(x)
  Rms,         ///< x / sqrt(mean(x * x) + epsilon)
  Softmax,     ///< exp(x) / sum(exp(x))
  LogSoftmax,  ///< The logarithm of that
};

template <class T>
struct NormalisedRuns {
  Index size;
  T epsilon;
  /// Layer and Rms end by multiplying a run by `size` scales, and adding as many shifts.
  const T* scales;
  const T* shifts;
};

/// Normalises each of `count` runs that follow one another.
template <class T>
using NormaliseKernel = void (*)(const NormalisedRuns<T>& runs, const T* input, T* output, Index count);

template <class T>
NormaliseKernel<T> normalise_kernel(Normalisation kind);

/// From [outer, size, inner] to [outer, inner]: the sums over the middle axis, each divided by `divisor`.
template <class T>
using AxisSumKernel = void (*)(const T* input, T* output, Index outer, Index size, Index inner, T divisor);

template <class T>
AxisSumKernel<T> axis_sum_kernel();

}  // namespace pl
