// The end of a product kernel. Highway compiles this file once for each instruction set.

#if defined(PULSELINE_EPILOGUE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PULSELINE_EPILOGUE_INL_H_
#undef PULSELINE_EPILOGUE_INL_H_
#else
#define PULSELINE_EPILOGUE_INL_H_
#endif

#include "ops/kernels/math-inl.h"
#include "ops/kernels/product.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

/// Applies the epilogue to a tile of sums and stores it. The tile's first element is output element
/// [row, column], and only `room` columns from there on exist.
template <int R, int V, class D, class T>
HWY_INLINE void finish_tile(D d, hn::Vec<D> (&sums)[R][V], const Epilogue& epilogue,
                            const Product<T>& product, Index row, Index column, Index room) {
  const auto each = [&](const auto& change) HWY_ATTR __attribute__((always_inline)) {
    PULSELINE_UNROLL
    for (int r = 0; r < R; ++r) {
      PULSELINE_UNROLL
      for (int v = 0; v < V; ++v) change(sums[r][v], r, v * kLanes<D>);
    }
  };
  const Index residual_stride = product.residual_stride;
  const T* residual = product.residual ? product.residual + row * residual_stride + column : nullptr;
  const auto add_residual = [=](hn::Vec<D>& sum, Index r, Index c) HWY_ATTR {
    sum = hn::Add(sum, hn::LoadU(d, residual + r * residual_stride + c));
  };

  if (residual && epilogue.residual_first) each(add_residual);
  switch (epilogue.activation) {
    case Epilogue::Activation::None: break;
    case Epilogue::Activation::Relu:
      each([=](hn::Vec<D>& sum, Index, Index) HWY_ATTR { sum = hn::Max(hn::Zero(d), sum); });
      break;
    case Epilogue::Activation::LeakyRelu:
      each([slope = splat(d, epilogue.slope)](hn::Vec<D>& sum, Index, Index)
               HWY_ATTR { sum = leak(sum, slope); });
      break;
  }
  if (residual && !epilogue.residual_first) each(add_residual);

  const Index stride = product.output_stride;
  T* output = product.output + row * stride + column;
  if (HWY_LIKELY(room >= V * kLanes<D>)) {
    each([=](hn::Vec<D>& sum, Index r, Index c) HWY_ATTR { hn::StoreU(sum, d, output + r * stride + c); });
    return;
  }
  // The ragged last vector of each row goes through memory, which keeps this path small.
  hn::Vec<D> ragged[R];
  each([&](hn::Vec<D>& sum, Index r, Index c) HWY_ATTR {
    if (c < (V - 1) * kLanes<D>) return hn::StoreU(sum, d, output + r * stride + c);
    ragged[r] = sum;
  });
  constexpr Index kLast = (V - 1) * kLanes<D>;
  for (int r = 0; r < R; ++r) store_first(d, ragged[r], output + r * stride + kLast, room - kLast);
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
