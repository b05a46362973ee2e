// The streaming matrix product. A tile of R rows by V vectors of output channels stays in registers while
// the runs go by: each input element is broadcast, and meets a row of packed weights. Every tile sums
// in the same order, so a row's bits do not depend on the tile that it falls in.

#include "ops/kernels/products/gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/products/gemm.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/square-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

/// Some of a panel's columns. A panel holds `row_width` columns of every row of weights.
template <class T>
struct Columns {
  const T* weights;
  Index first;
};

/// Wide tiles have few rows, so they wait on weights that come from far down the caches. A batch's tiles
/// cover only part of each row of a panel that was packed for one stream, so they look further ahead.
template <int V, class D, class T>
HWY_INLINE void prefetch(D /*d*/, const T* weights, Index width) {
  const Index ahead = V == 8 || width < 8 * kLanes<D> ? 2048 : 8192;
  PULSELINE_UNROLL
  for (Index byte = 0; byte < V * kLanes<D> * Index{sizeof(T)}; byte += kAlignment) {
    __builtin_prefetch(reinterpret_cast<const char*>(weights) + ahead + byte);
  }
}

template <int R, int V, class D, class T>
HWY_INLINE void accumulate_patch_run(D d, hn::Vec<D> (&sums)[R][V], const PatchRun<T>& patch_run, Index row,
                                     const T* weights, Index width) {
  const Index row_stride = patch_run.row_stride;
  const T* input = patch_run.input + row * row_stride;
  for (const T* stop = input + patch_run.depth; input != stop; ++input, weights += width) {
    if constexpr (R * V >= 8 && V >= 3) prefetch<V>(d, weights, width);
    accumulate(d, sums, input, row_stride, weights);
  }
}

/// Rows [row, end), a whole number of tiles.
template <int R, int V, class D, class T>
HWY_NOINLINE void multiply_tiles(const PackedWeights<T>& packed, const Product<T>& product,
                                 Columns<T> columns, Index row, Index end) {
  const D d;
  const Index width = packed.row_width;
  const Ending<T> ending(packed, product, columns.first);
  for (; row < end; row += R) {
    hn::Vec<D> sums[R][V];
    start_from_bias(d, sums, packed.bias.template data<T>() + columns.first);
    for (const PatchRun<T>& patch_run : product.patch_runs) {
      accumulate_patch_run(d, sums, patch_run, row, columns.weights + patch_run.weight_row * width, width);
    }
    finish_tile(d, sums, ending, row);
  }
}

template <int V, class D, class T>
HWY_INLINE void multiply_rows(const PackedWeights<T>& packed, const Product<T>& product, Columns<T> columns,
                              Index row, Index end) {
  cover_rows<tallest(V)>(row, end, [&](auto height, Index from, Index to) HWY_ATTR {
    multiply_tiles<decltype(height)::value, V, D>(packed, product, columns, from, to);
  });
}

/// The widest tile that suits `rows` rows, with `vectors` left in the panel.
constexpr Index tile_width(Index rows, Index vectors) {
  if (vectors >= 8 && rows <= tallest(8)) return 8;
  if (vectors >= 4 && (kHas32Registers || rows <= tallest(4))) return 4;
  if (vectors == 3 || (vectors > 4 && rows <= tallest(3))) return 3;
  return std::min<Index>(vectors, 2);
}

template <class D, class T>
void multiply(const PackedWeights<T>& packed, const Product<T>& product) {
  // Few enough rows for their inputs to stay in cache from one panel to the next.
  constexpr Index kRowBlock = 96;
  for (Index row = 0; row < product.rows; row += kRowBlock) {
    const Index end = std::min(product.rows, row + kRowBlock);
    const T* panel = packed.weights.template data<T>();
    for (Index first = 0; first < packed.columns;
         first += packed.row_width, panel += packed.depth * packed.row_width) {
      const Index width = std::min(packed.row_width, packed.columns - first);
      for (Index done = 0; done < width;) {
        const Columns<T> columns{panel + done, first + done};
        const Index vectors = tile_width(end - row, (width - done + kLanes<D> - 1) / kLanes<D>);
        switch (vectors) {
          case 8: multiply_rows<8, D>(packed, product, columns, row, end); break;
          case 4: multiply_rows<4, D>(packed, product, columns, row, end); break;
          case 3: multiply_rows<3, D>(packed, product, columns, row, end); break;
          case 2: multiply_rows<2, D>(packed, product, columns, row, end); break;
          default: multiply_rows<1, D>(packed, product, columns, row, end);
        }
        done += vectors * kLanes<D>;
      }
    }
  }
}

/// For outputs that one tile spans.
template <int V, class D, class T>
void multiply_one_panel(const PackedWeights<T>& packed, const Product<T>& product) {
  Index row = 0;
#if HWY_TARGET != HWY_SCALAR
  if constexpr (V == 2 && kLanes<D> == 8 && sizeof(T) == 4)
    row = multiply_if_square<16, 1, D>(packed, product);
#endif
  if (row < product.rows)
    multiply_rows<V, D>(packed, product, {packed.weights.template data<T>(), 0}, row, product.rows);
}

template <class T>
void choose_tiles(PackedWeights<T>& packed, ProductHints hints) {
  using D = hn::ScalableTag<T>;
  const Index vectors = ceil_div(packed.columns, kLanes<D>);
  packed.kernel = vectors == 1   ? &multiply_one_panel<1, D, T>
                  : vectors == 2 ? &multiply_one_panel<2, D, T>
                                 : &multiply<D, T>;
  packed.row_width = tile_width(hints.rows, vectors) * kLanes<D>;
  packed.batches = true;
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "ops/kernels/dispatch.h"

namespace pl {

template <class T>
void choose_tiled_kernel(PackedWeights<T>& packed, ProductHints hints) {
  PULSELINE_DISPATCH(choose_tiles<T>)(packed, hints);
}

template void choose_tiled_kernel(PackedWeights<float>&, ProductHints);
template void choose_tiled_kernel(PackedWeights<double>&, ProductHints);

}  // namespace pl
#endif
