// The streaming matrix product. A tile of R rows by V vectors of output channels stays in registers while
// the segments go by: each input element is broadcast, and meets a row of packed weights. Every tile sums
// in the same order, so a row's bits do not depend on the tile that it falls in.

#include <algorithm>

#include "ops/kernels/product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/gemm.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

constexpr bool kHas32Registers = HWY_ARCH_ARM_A64 || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3);

/// The tallest tile of V vectors whose sums, weights and row pointers all fit in registers.
constexpr int tallest(int vectors) { return std::min(8, (kHas32Registers ? 24 : 12) / vectors); }

/// Some of a panel's columns. A panel holds `row_width` columns of every row of weights.
template <class T>
struct Columns {
  const T* weights;
  Index first;
};

template <int R, int V, class D, class T>
HWY_INLINE void accumulate(D d, hn::Vec<D> (&sums)[R][V], const T* input, Index row_stride,
                           const T* weights) {
  if constexpr (R >= V) {
    hn::Vec<D> weight[V];
    PULSELINE_UNROLL
    for (int v = 0; v < V; ++v) weight[v] = hn::Load(d, weights + v * kLanes<D>);
    PULSELINE_UNROLL
    for (int r = 0; r < R; ++r) {
      const auto x = hn::Set(d, input[r * row_stride]);
      PULSELINE_UNROLL
      for (int v = 0; v < V; ++v) sums[r][v] = hn::MulAdd(x, weight[v], sums[r][v]);
    }
  } else {
    hn::Vec<D> x[R];
    PULSELINE_UNROLL
    for (int r = 0; r < R; ++r) x[r] = hn::Set(d, input[r * row_stride]);
    PULSELINE_UNROLL
    for (int v = 0; v < V; ++v) {
      const auto weight = hn::Load(d, weights + v * kLanes<D>);
      PULSELINE_UNROLL
      for (int r = 0; r < R; ++r) sums[r][v] = hn::MulAdd(x[r], weight, sums[r][v]);
    }
  }
}

/// Rows [row, end), a whole number of tiles.
template <int R, int V, class D, class T>
HWY_NOINLINE void multiply_tiles(const PackedWeights<T>& packed, const Product<T>& product,
                                 Columns<T> columns, Index row, Index end) {
  const D d;
  const Index width = packed.row_width;
  for (; row < end; row += R) {
    hn::Vec<D> sums[R][V];
    PULSELINE_UNROLL
    for (int v = 0; v < V; ++v) {
      const auto bias = hn::Load(d, packed.bias.template data<T>() + columns.first + v * kLanes<D>);
      PULSELINE_UNROLL
      for (int r = 0; r < R; ++r) sums[r][v] = bias;
    }
    for (const Segment<T>& segment : product.segments) {
      const Index row_stride = segment.row_stride;
      const T* input = segment.input + row * row_stride;
      const T* weights = columns.weights + segment.weight_row * width;
      for (const T* stop = input + segment.depth; input != stop; ++input, weights += width) {
        accumulate(d, sums, input, row_stride, weights);
      }
    }
    finish_tile(d, sums, packed.epilogue, product, row, columns.first, packed.columns - columns.first);
  }
}

template <int V, class D, int R = tallest(V), class T>
HWY_INLINE void multiply_rows(const PackedWeights<T>& packed, const Product<T>& product, Columns<T> columns,
                              Index row, Index end) {
  if (const Index whole = row + (end - row) / R * R; whole > row) {
    multiply_tiles<R, V, D>(packed, product, columns, row, whole);
    row = whole;
  }
  if constexpr (R > 1) {
    if (row < end) multiply_rows<V, D, R - 1>(packed, product, columns, row, end);
  }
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

/// For outputs that fit in one vector.
template <class D, class T>
void multiply_narrow(const PackedWeights<T>& packed, const Product<T>& product) {
  multiply_rows<1, D>(packed, product, {packed.weights.template data<T>(), 0}, 0, product.rows);
}

template <int R, class D, class T>
HWY_INLINE void dot_rows(D d, const PackedWeights<T>& packed, const Product<T>& product, Index row) {
  hn::Vec<D> partial[R];
  PULSELINE_UNROLL
  for (int r = 0; r < R; ++r) partial[r] = hn::Zero(d);
  for (const Segment<T>& segment : product.segments) {
    const T* input = segment.input + row * segment.row_stride;
    const T* weights = packed.weights.template data<T>() + segment.weight_row;
    Index k = 0;
    for (; k + kLanes<D> <= segment.depth; k += kLanes<D>) {
      const auto weight = hn::LoadU(d, weights + k);
      PULSELINE_UNROLL
      for (int r = 0; r < R; ++r) {
        partial[r] = hn::MulAdd(hn::LoadU(d, input + r * segment.row_stride + k), weight, partial[r]);
      }
    }
    if (k == segment.depth) continue;
    const auto inside = hn::FirstN(d, segment.depth - k);
    const auto weight = hn::IfThenElseZero(inside, hn::LoadU(d, weights + k));
    PULSELINE_UNROLL
    for (int r = 0; r < R; ++r) {
      const auto x = hn::IfThenElseZero(inside, hn::LoadU(d, input + r * segment.row_stride + k));
      partial[r] = hn::MulAdd(x, weight, partial[r]);
    }
  }
  const hn::CappedTag<T, 1> one;
  hn::Vec<decltype(one)> sums[R][1];
  PULSELINE_UNROLL
  for (int r = 0; r < R; ++r) {
    sums[r][0] = hn::Set(one, *packed.bias.template data<T>() + hn::GetLane(hn::SumOfLanes(d, partial[r])));
  }
  finish_tile(one, sums, packed.epilogue, product, row, 0, 1);
}

/// For one output channel, which would leave all lanes but one idle: the vectors run along the depth.
template <class D, class T>
void multiply_dot(const PackedWeights<T>& packed, const Product<T>& product) {
  Index row = 0;
  for (; row + 4 <= product.rows; row += 4) dot_rows<4>(D(), packed, product, row);
  for (; row < product.rows; ++row) dot_rows<1>(D(), packed, product, row);
}

/// Sets the kernel and the panels' width.
template <class T>
void choose_kernel(PackedWeights<T>& packed, ProductHints hints) {
  using Full = hn::ScalableTag<T>;
  using Narrow = hn::CappedTag<T, 32 / sizeof(T)>;
  if (packed.columns == 1 && hints.segment_depth >= kLanes<Narrow>) {
    packed.kernel = hints.segment_depth >= kLanes<Full> ? &multiply_dot<Full, T> : &multiply_dot<Narrow, T>;
    packed.row_width = 1;
    return;
  }
  packed.batches = true;
  if (packed.columns <= kLanes<Narrow>) {
    packed.kernel = &multiply_narrow<Narrow, T>;
    packed.row_width = kLanes<Narrow>;
    return;
  }
  packed.kernel = &multiply<Full, T>;
  packed.row_width = tile_width(hints.rows, ceil_div(packed.columns, kLanes<Full>)) * kLanes<Full>;
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "ops/kernels/dispatch.h"

namespace pl {

template <class T>
PackedWeights<T> pack_matrix(const Tensor& weights, const Tensor& bias, Epilogue epilogue,
                             ProductHints hints) {
  PackedWeights<T> packed{.depth = weights.shape()[0], .columns = weights.shape()[1], .epilogue = epilogue};
  PULSELINE_DISPATCH(choose_kernel<T>)(packed, hints);
  const Index width = packed.row_width;
  const Index padded_columns = round_up(packed.columns, width);
  packed.weights = Buffer(packed.depth * padded_columns * sizeof(T));
  packed.bias = Buffer(padded_columns * sizeof(T));
  for (Index column = 0; column < packed.columns; ++column) {
    packed.bias.template data<T>()[column] = static_cast<T>(bias.at(column));
    T* target = packed.weights.template data<T>() + column / width * width * packed.depth + column % width;
    for (Index k = 0; k < packed.depth; ++k)
      target[k * width] = static_cast<T>(weights.at(k * packed.columns + column));
  }
  return packed;
}

template PackedWeights<float> pack_matrix(const Tensor&, const Tensor&, Epilogue, ProductHints);
template PackedWeights<double> pack_matrix(const Tensor&, const Tensor&, Epilogue, ProductHints);

}  // namespace pl
#endif
