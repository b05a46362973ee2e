// Matrix products with one row, one column or a few channels, where a plain tile leaves the multipliers
// idle. Each sums in an order of its own, so a plan that chooses one uses it for every row.

#include "ops/kernels/gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/gemm_small.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

/// One row of a vector or two would wait on each multiply-add in turn, so its sum is split in four chains.
template <int V, bool IsSquare, class D, class T>
void multiply_in_chains(const PackedWeights<T>& packed, const Product<T>& product) {
  const D d;
  constexpr int kChains = 4;
  constexpr Index kWidth = V * kLanes<D>;
  Index row = 0;
  do {
    hn::Vec<D> chains[kChains][1][V];
    start_from_bias(d, chains[0], packed.bias.template data<T>());
    PULSELINE_UNROLL
    for (int i = V; i < kChains * V; ++i) chains[i / V][0][i % V] = hn::Zero(d);
    if constexpr (IsSquare) {
      const T* weights = packed.weights.template data<T>();
      const Segment<T>* tap = product.segments.data();
      for (const Segment<T>* side = tap + packed.depth / kWidth; tap != side;
           ++tap, weights += kWidth * kWidth) {
        const T* input = tap->input + row * kWidth;
        PULSELINE_UNROLL
        for (int k = 0; k < kWidth; ++k)
          accumulate(d, chains[k % kChains], input + k, 0, weights + k * kWidth);
      }
      if (packed.depth % kWidth != 0) accumulate(d, chains[0], tap->input + row, 0, weights);
    } else {
      for (const Segment<T>& segment : product.segments) {
        const T* input = segment.input + row * segment.row_stride;
        const T* weights = packed.weights.template data<T>() + segment.weight_row * kWidth;
        Index left = segment.depth;
        for (; left >= 2 * kChains;
             left -= 2 * kChains, input += 2 * kChains, weights += 2 * kChains * kWidth) {
          PULSELINE_UNROLL
          for (int k = 0; k < 2 * kChains; ++k)
            accumulate(d, chains[k % kChains], input + k, 0, weights + k * kWidth);
        }
        PULSELINE_UNROLL
        for (int k = 0; k < 2 * kChains - 1; ++k) {
          if (k == left) break;
          accumulate(d, chains[k % kChains], input + k, 0, weights + k * kWidth);
        }
      }
    }
    hn::Vec<D> sums[1][V];
    PULSELINE_UNROLL
    for (int v = 0; v < V; ++v) {
      sums[0][v] =
          hn::Add(hn::Add(chains[0][0][v], chains[1][0][v]), hn::Add(chains[2][0][v], chains[3][0][v]));
    }
    finish_tile(d, sums, Ending<T>(packed, product, 0), row);
  } while (++row < product.rows);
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
      for (int r = 0; r < R; ++r)
        partial[r] = hn::MulAdd(hn::LoadU(d, input + r * segment.row_stride + k), weight, partial[r]);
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
  finish_tile(one, sums, Ending<T>(packed, product, 0), row);
}

/// One output channel would leave all lanes but one idle, so the vectors run along the depth.
template <class D, class T>
void multiply_dot(const PackedWeights<T>& packed, const Product<T>& product) {
  Index row = 0;
  for (; row + 8 <= product.rows; row += 8) dot_rows<8>(D(), packed, product, row);
  for (; row < product.rows; ++row) dot_rows<1>(D(), packed, product, row);
}

#if HWY_TARGET != HWY_SCALAR
/// A tile one vector wide needs a broadcast for every multiply-add, and the loads cannot keep up. So two
/// inputs are broadcast together and meet two vectors of weights: one whose lanes are the outputs, and one
/// with neighbouring outputs exchanged. Exchanging them back, once, completes the sum.
template <int R, class D>
HWY_NOINLINE void multiply_pair_tiles(const PackedWeights<float>& packed, const Product<float>& product,
                                      Index row, Index end) {
  const D d;
  const Ending<float> ending(packed, product, 0);
  const Index paired = packed.paired_depth;
  for (; row < end; row += R) {
    hn::Vec<D> halves[R][2];
    start_from_bias(d, halves, packed.bias.data<float>());  // Zeros follow the bias.
    const Segment<float>* segment = product.segments.data();
    const Segment<float>* const last = segment + product.segments.size();
    for (; segment != last && segment->weight_row < paired; ++segment) {
      const Index row_stride = segment->row_stride;
      const float* input = segment->input + row * row_stride;
      const float* weights = packed.weights.data<float>() + segment->weight_row * kLanes<D>;
      for (const float* stop = input + segment->depth; input != stop; input += 2, weights += 2 * kLanes<D>) {
        accumulate<2>(d, halves, input, row_stride, weights);
      }
    }
    hn::Vec<D> sums[R][1];
    join_pairs(d, halves, sums);
    for (; segment != last; ++segment) {
      const Index row_stride = segment->row_stride;
      const float* input = segment->input + row * row_stride;
      const float* weights = packed.weights.data<float>() + segment->weight_row * kLanes<D>;
      if (row_stride == 1 && segment->depth == 1) {
        accumulate_frames<1>(d, sums, input, weights);
      } else if (row_stride == 3 && segment->depth == 3) {
        accumulate_frames<3>(d, sums, input, weights);
      } else {
        for (Index k = 0; k < segment->depth; ++k)
          accumulate(d, sums, input + k, row_stride, weights + k * kLanes<D>);
      }
    }
    finish_tile(d, sums, ending, row);
  }
}

template <class D>
void multiply_in_pairs(const PackedWeights<float>& packed, const Product<float>& product) {
  Index row = 0;
  if constexpr (kLanes<D> == 8) {
    row = multiply_if_square<8, 2, D>(packed, product);
  }
  if (row == product.rows) return;
  cover_rows<tallest(2)>(row, product.rows, [&](auto height, Index from, Index to) HWY_ATTR {
    multiply_pair_tiles<decltype(height)::value, D>(packed, product, from, to);
  });
}
#endif

template <int V, class D, class T>
void choose_chains(PackedWeights<T>& packed) {
  packed.row_width = V * kLanes<D>;
  const bool is_square = packed.is_square && packed.columns == packed.row_width;
  packed.kernel = is_square ? &multiply_in_chains<V, true, D, T> : &multiply_in_chains<V, false, D, T>;
}

template <class T>
void choose_small(PackedWeights<T>& packed, ProductHints hints) {
  using Full = hn::ScalableTag<T>;
  using Narrow = NarrowTag<T>;
  const auto choose = [&](typename PackedWeights<T>::Kernel kernel, Index row_width) {
    packed.kernel = kernel;
    packed.row_width = row_width;
  };
  if (packed.columns == 1 && hints.segment_depth >= kLanes<Narrow> / 2) {
    return choose(hints.segment_depth >= kLanes<Full> ? &multiply_dot<Full, T> : &multiply_dot<Narrow, T>, 1);
  }
  if (hints.rows == 1) {
    if (packed.columns <= kLanes<Narrow>) return choose_chains<1, Narrow>(packed);
    if (packed.columns <= kLanes<Full>) return choose_chains<1, Full>(packed);
    if (packed.columns <= 2 * kLanes<Full>) return choose_chains<2, Full>(packed);
  }
#if HWY_TARGET != HWY_SCALAR
  if constexpr (sizeof(T) == 4) {
    if (packed.columns > kLanes<Narrow>) return;
    choose(&multiply_in_pairs<Narrow>, kLanes<Narrow>);
    packed.paired_depth = hints.even_depth;
  }
#endif
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "ops/kernels/dispatch.h"

namespace pl {

template <class T>
void choose_small_kernel(PackedWeights<T>& packed, ProductHints hints) {
  PULSELINE_DISPATCH(choose_small<T>)(packed, hints);
}

template void choose_small_kernel(PackedWeights<float>&, ProductHints);
template void choose_small_kernel(PackedWeights<double>&, ProductHints);

}  // namespace pl
#endif
