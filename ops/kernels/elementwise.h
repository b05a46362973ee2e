#pragma once

#include <span>

#include "engine/shape.h"
#include "ops/kernels/functions.h"

// A kernel is looked up once, when a plan is made, for the best instruction set that the CPU has. Kernels
// may read up to a vector past the end of an input, but write nothing outside their output.

namespace pl {

/// The input may be the output.
template <class T>
using UnaryKernel = void (*)(const Unary& function, const T* input, T* output, Index count);

template <class T>
UnaryKernel<T> unary_kernel(Unary::Kind kind);

/// A matrix operand of a binary kernel.
template <class T>
struct Rows {
  const T* data;
  Index row_stride = 0;
  /// If so, each row is one number.
  bool repeats = false;
};

/// Writes `rows` rows of `columns`, `output_stride` apart. An operand that does not repeat may be the output.
template <class T>
using BinaryKernel = void (*)(Rows<T> x, Rows<T> y, T* output, Index output_stride, Index rows,
                              Index columns);

template <class T>
BinaryKernel<T> binary_kernel(Binary function);

/// Adds its terms from left to right.
template <class T>
using SumKernel = void (*)(std::span<const T* const> terms, T* output, Index count);

template <class T>
SumKernel<T> sum_kernel();

}  // namespace pl
