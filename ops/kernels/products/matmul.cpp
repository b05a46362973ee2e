#include "ops/kernels/products/matmul.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/products/matmul.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

template <int R, class T>
HWY_INLINE void matmul_rows(const T* a, const T* b, T* output, Index depth, Index columns) {
  const hn::ScalableTag<T> d;
  for (Index column = 0; column < columns; column += kLanes<decltype(d)>) {
    hn::Vec<decltype(d)> sums[R];
    PULSELINE_UNROLL
    for (int r = 0; r < R; ++r) sums[r] = hn::Zero(d);
    for (Index k = 0; k < depth; ++k) {
      const auto right = hn::LoadU(d, b + k * columns + column);
      PULSELINE_UNROLL
      for (int r = 0; r < R; ++r) sums[r] = hn::MulAdd(hn::Set(d, a[r * depth + k]), right, sums[r]);
    }
    PULSELINE_UNROLL
    for (int r = 0; r < R; ++r) store_within(d, sums[r], output + r * columns + column, columns - column);
  }
}

template <class T>
void matmul(const T* a, const T* b, T* output, Index rows, Index depth, Index columns) {
  Index row = 0;
  for (; row + 8 <= rows; row += 8)
    matmul_rows<8>(a + row * depth, b, output + row * columns, depth, columns);
  for (; row < rows; ++row) matmul_rows<1>(a + row * depth, b, output + row * columns, depth, columns);
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "ops/kernels/dispatch.h"

namespace pl {

template <class T>
MatmulKernel<T> matmul_kernel() {
  return PULSELINE_DISPATCH(matmul<T>);
}

template MatmulKernel<float> matmul_kernel();
template MatmulKernel<double> matmul_kernel();

}  // namespace pl
#endif
