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

/// Calls `change(sum, r, c)` for each vector of a tile, whose first column in the tile is c.
template <class D, int R, int V, class Change>
HWY_INLINE void for_each_sum(D /*d*/, hn::Vec<D> (&sums)[R][V], const Change& change) {
  PULSELINE_UNROLL
  for (int r = 0; r < R; ++r) {
    PULSELINE_UNROLL
    for (int v = 0; v < V; ++v) change(sums[r][v], r, v * kLanes<D>);
  }
}

/// Applies the epilogue to a tile of sums whose first row is `row`.
template <int R, int V, class D, class T>
HWY_INLINE void apply_epilogue(D d, hn::Vec<D> (&sums)[R][V], const Ending<T>& ending, Index row) {
  const Epilogue& epilogue = ending.epilogue;
  const Index residual_stride = ending.residual_stride;
  const T* residual = ending.residual ? ending.residual + row * residual_stride : nullptr;
  const auto add_residual = [=](hn::Vec<D>& sum, Index r, Index c) HWY_ATTR {
    sum = hn::Add(sum, hn::LoadU(d, residual + r * residual_stride + c));
  };

  if (residual && epilogue.residual_first) for_each_sum(d, sums, add_residual);
  switch (epilogue.activation) {
    case Epilogue::Activation::None: break;
    case Epilogue::Activation::Relu:
      for_each_sum(d, sums,
                   [=](hn::Vec<D>& sum, Index, Index) HWY_ATTR { sum = at_least(sum, hn::Zero(d)); });
      break;
    case Epilogue::Activation::LeakyRelu:
      // With a usual slope the result is the greater of the two, which saves an instruction.
      if (epilogue.slope > 0 && epilogue.slope <= 1) {
        for_each_sum(d, sums, [slope = splat(d, epilogue.slope)](hn::Vec<D>& sum, Index, Index) HWY_ATTR {
          sum = hn::Max(hn::Mul(sum, slope), sum);
        });
        break;
      }
      for_each_sum(d, sums, [slope = splat(d, epilogue.slope)](hn::Vec<D>& sum, Index, Index) HWY_ATTR {
        sum = leak(sum, slope);
      });
      break;
  }
  if (residual && !epilogue.residual_first) for_each_sum(d, sums, add_residual);
}

/// The same, and stores the tile.
template <int R, int V, class D, class T>
HWY_INLINE void finish_tile(D d, hn::Vec<D> (&sums)[R][V], const Ending<T>& ending, Index row) {
  apply_epilogue(d, sums, ending, row);
  const Index room = ending.room;
  const Index stride = ending.output_stride;
  T* output = ending.output + row * stride;
  if (HWY_LIKELY(room >= V * kLanes<D>)) {
    for_each_sum(d, sums, [=](hn::Vec<D>& sum, Index r, Index c) HWY_ATTR {
      hn::StoreU(sum, d, output + r * stride + c);
    });
    return;
  }
  constexpr Index kLast = (V - 1) * kLanes<D>;
  if constexpr (V == 1) {
    for_each_sum(d, sums, [=](hn::Vec<D>& sum, Index r, Index) HWY_ATTR {
      store_first(d, sum, output + r * stride, room);
    });
  } else {
    // The ragged last vector of each row goes through memory, which keeps this rare path small.
    hn::Vec<D> ragged[R];
    for_each_sum(d, sums, [&](hn::Vec<D>& sum, Index r, Index c) HWY_ATTR {
      if (c < kLast) return hn::StoreU(sum, d, output + r * stride + c);
      ragged[r] = sum;
    });
    for (int r = 0; r < R; ++r) store_first(d, ragged[r], output + r * stride + kLast, room - kLast);
  }
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
