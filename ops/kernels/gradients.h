#pragma once

#include "ops/kernels/elementwise.h"

// What backward passes are made of. Each adds to what its output holds. Like the other kernels, they may read
// up to a vector past the end of any operand.

namespace pl {

template <class T>
struct GradientKernels {
  /// output[r][c] += x[r][c] * y[r][c]. Only `y` may repeat.
  void (*add_products)(Rows<T> x, Rows<T> y, T* output, Index output_stride, Index rows, Index columns);

  /// output[c] += the sum over r of x[r][c] * y[r][c]. Only `y` may repeat.
  void (*add_column_sums)(Rows<T> x, Rows<T> y, T* output, Index rows, Index columns);

  /// output[i][j] += the sum over r of x[r][i] * y[r][j], for i < height and j < width.
  void (*add_outer_products)(Rows<T> x, Rows<T> y, T* output, Index output_stride, Index rows, Index height,
                             Index width);

  /// dx += dy * the slope of `function`. `at` holds the function's results if it `has_slope_in_result`, and
  /// otherwise its arguments.
  void (*add_slopes)(const Unary& function, const T* at, const T* dy, T* dx, Index count);

  static constexpr T kOnes[1] = {1};
  /// An operand whose every element is 1.
  static Rows<T> ones() { return {kOnes, 0, true}; }

  /// to += from
  void add(const T* from, T* to, Index count) const { add_products({from}, ones(), to, 0, 1, count); }
};

template <class T>
GradientKernels<T> gradient_kernels();

}  // namespace pl
