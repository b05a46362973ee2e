// The end of a product kernel. Highway compiles this file once for each instruction set.

#if defined(PULSELINE_EPILOGUE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PULSELINE_EPILOGUE_INL_H_
#undef PULSELINE_EPILOGUE_INL_H_
#else
#define PULSELINE_EPILOGUE_INL_H_
#endif

#include "ops/kernels/math-inl.h"
#include "ops/kernels/products/product.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

/// All that finishing a tile needs, read once for a column of them.
template <class T>
struct Ending {
  HWY_INLINE Ending(const PackedWeights<T>& packed, const Product<T>& product, Index column)
      : output(product.output + column),
        output_stride(product.output_stride),
        residual(product.residual ? product.residual + column : nullptr),
        residual_stride(product.residual_stride),
        room(packed.columns - column),
        epilogue(packed.epilogue) {}

  T* output;
  Index output_stride;
  const T* residual;
  Index residual_stride;
  /// The columns that exist from the tile's first on.
  Index room;
  Epilogue epilogue;
};

/// Applies the epilogue to a tile of sums whose first row is `row`, and stores it.
template <int R, int V, class D, class T>
HWY_INLINE void finish_tile(D d, hn::Vec<D> (&sums)[R][V], const Ending<T>& ending, Index row) {
  const Epilogue& epilogue = ending.epilogue;
  const Index room = ending.room;
  const auto each = [&](const auto& change) HWY_ATTR __attribute__((always_inline)) {
    PULSELINE_UNROLL
    for (int r = 0; r < R; ++r) {
      PULSELINE_UNROLL
      for (int v = 0; v < V; ++v) change(sums[r][v], r, v * kLanes<D>);
    }
  };
  const Index residual_stride = ending.residual_stride;
  const T* residual = ending.residual ? ending.residual + row * residual_stride : nullptr;
  const auto add_residual = [=](hn::Vec<D>& sum, Index r, Index c) HWY_ATTR {
    sum = hn::Add(sum, hn::LoadU(d, residual + r * residual_stride + c));
  };

  if (residual && epilogue.residual_first) each(add_residual);
  switch (epilogue.activation) {
    case Epilogue::Activation::None: break;
    case Epilogue::Activation::Relu:
      each([=](hn::Vec<D>& sum, Index, Index) HWY_ATTR { sum = at_least(sum, hn::Zero(d)); });
      break;
    case Epilogue::Activation::LeakyRelu:
      // With a usual slope the result is the greater of the two, which saves an instruction.
      if (epilogue.slope > 0 && epilogue.slope <= 1) {
        each([slope = splat(d, epilogue.slope)](hn::Vec<D>& sum, Index, Index)
                 HWY_ATTR { sum = hn::Max(hn::Mul(sum, slope), sum); });
        break;
      }
      each([slope = splat(d, epilogue.slope)](hn::Vec<D>& sum, Index, Index)
               HWY_ATTR { sum = leak(sum, slope); });
      break;
  }
  if (residual && !epilogue.residual_first) each(add_residual);

  const Index stride = ending.output_stride;
  T* output = ending.output + row * stride;
  if (HWY_LIKELY(room >= V * kLanes<D>)) {
    each([=](hn::Vec<D>& sum, Index r, Index c) HWY_ATTR { hn::StoreU(sum, d, output + r * stride + c); });
    return;
  }
  constexpr Index kLast = (V - 1) * kLanes<D>;
  if constexpr (V == 1) {
    each([=](hn::Vec<D>& sum, Index r, Index) HWY_ATTR { store_first(d, sum, output + r * stride, room); });
  } else {
    // The ragged last vector of each row goes through memory, which keeps this rare path small.
    hn::Vec<D> ragged[R];
    each([&](hn::Vec<D>& sum, Index r, Index c) HWY_ATTR {
      if (c < kLast) return hn::StoreU(sum, d, output + r * stride + c);
      ragged[r] = sum;
    });
    for (int r = 0; r < R; ++r) store_first(d, ragged[r], output + r * stride + kLast, room - kLast);
  }
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
