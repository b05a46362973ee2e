// Matrix products with one row, one column or a few channels, where a plain tile leaves the multipliers
// idle. Each sums in an order of its own, so a plan that chooses one uses it for every row.

#include "ops/kernels/products/gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/products/gemm_small.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/square-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

/// For one row of a few vectors.
template <int V, class D, class T>
void multiply_in_chains(const PackedWeights<T>& packed, const Product<T>& product) {
  const D d;
  Index row = 0;
  do {
    hn::Vec<D> chains[4][1][V];
    start_chains(d, chains, packed.bias.template data<T>());
    for (const PatchRun<T>& patch_run : product.patch_runs) {
      accumulate_in_chains(d, chains, patch_run.input + row * patch_run.row_stride, patch_run.depth,
                           packed.weights.template data<T>() + patch_run.weight_row * V * kLanes<D>);
    }
    hn::Vec<D> sums[1][V];
    PULSELINE_UNROLL
    for (int v = 0; v < V; ++v) sums[0][v] = join_chains(chains, v);
    finish_tile(d, sums, Ending<T>(packed, product, 0), row);
  } while (++row < product.rows);
}

template <int R, class D, class T>
HWY_INLINE void dot_rows(D d, const PackedWeights<T>& packed, const Product<T>& product, Index row) {
  hn::Vec<D> partial[R];
  PULSELINE_UNROLL
  for (int r = 0; r < R; ++r) partial[r] = hn::Zero(d);
  for (const PatchRun<T>& patch_run : product.patch_runs) {
    const T* input = patch_run.input + row * patch_run.row_stride;
    const T* weights = packed.weights.template data<T>() + patch_run.weight_row;
    Index k = 0;
    for (; k + kLanes<D> <= patch_run.depth; k += kLanes<D>) {
      const auto weight = hn::LoadU(d, weights + k);
      PULSELINE_UNROLL
      for (int r = 0; r < R; ++r)
        partial[r] = hn::MulAdd(hn::LoadU(d, input + r * patch_run.row_stride + k), weight, partial[r]);
    }
    if (k == patch_run.depth) continue;
    const auto inside = hn::FirstN(d, patch_run.depth - k);
    const auto weight = hn::IfThenElseZero(inside, hn::LoadU(d, weights + k));
    PULSELINE_UNROLL
    for (int r = 0; r < R; ++r) {
      const auto x = hn::IfThenElseZero(inside, hn::LoadU(d, input + r * patch_run.row_stride + k));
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
template <int R, int Group, class D>
HWY_NOINLINE void multiply_group_tiles(const PackedWeights<float>& packed, const Product<float>& product,
                                       Index row, Index end) {
  const D d;
  const DiagonalsTag<Group, D> wide;
  const Ending<float> ending(packed, product, 0);
  const Index grouped = packed.grouped_depth;
  for (; row < end; row += R) {
    hn::Vec<DiagonalsTag<Group, D>> diagonals[R][2];
    start_from_bias(wide, diagonals, packed.bias.data<float>());
    const PatchRun<float>* patch_run = product.patch_runs.data();
    const PatchRun<float>* const last = patch_run + product.patch_runs.size();
    for (; patch_run != last && patch_run->weight_row < grouped; ++patch_run) {
      const Index row_stride = patch_run->row_stride;
      const float* input = patch_run->input + row * row_stride;
      const float* weights = packed.weights.data<float>() + patch_run->weight_row * kLanes<D>;
      for (const float* stop = input + patch_run->depth; input != stop;
           input += Group, weights += Group * kLanes<D>) {
        accumulate<Group>(wide, diagonals, input, row_stride, weights);
      }
    }
    hn::Vec<D> sums[R][1];
    PULSELINE_UNROLL
    for (int r = 0; r < R; ++r) sums[r][0] = join_diagonals<Group>(d, diagonals[r]);
    for (; patch_run != last; ++patch_run) {
      const Index row_stride = patch_run->row_stride;
      const float* input = patch_run->input + row * row_stride;
      const float* weights = packed.weights.data<float>() + patch_run->weight_row * kLanes<D>;
      if (row_stride == 1 && patch_run->depth == 1) {
        accumulate_frames<1>(d, sums, input, weights);
      } else if (row_stride == 3 && patch_run->depth == 3) {
        accumulate_frames<3>(d, sums, input, weights);
      } else {
        for (Index k = 0; k < patch_run->depth; ++k)
          accumulate(d, sums, input + k, row_stride, weights + k * kLanes<D>);
      }
    }
    finish_tile(d, sums, ending, row);
  }
}

template <int Group, class D>
void multiply_in_groups(const PackedWeights<float>& packed, const Product<float>& product) {
  Index row = 0;
  // A square layer of 8 takes groups of 4 wherever it can.
  if constexpr (kLanes<D> >= 8 && kLanes<DiagonalsTag<Group, D>> == kLanes<hn::ScalableTag<float>>)
    row = multiply_if_square<kLanes<D>, Group, DiagonalsTag<Group, D>>(packed, product);
  if (row == product.rows) return;
  cover_rows<tallest(2)>(row, product.rows, [&](auto height, Index from, Index to) HWY_ATTR {
    multiply_group_tiles<decltype(height)::value, Group, D>(packed, product, from, to);
  });
}

template <int Group, class D>
void use_groups(PackedWeights<float>& packed, ProductHints hints) {
  packed.kernel = &multiply_in_groups<Group, D>;
  packed.row_width = kLanes<D>;
  packed.group = Group;
  packed.grouped_depth = hints.channels % Group == 0 ? hints.taps_depth : 0;
}

template <class Narrow, class Full>
void choose_groups(PackedWeights<float>& packed, ProductHints hints) {
  if constexpr (kLanes<Narrow> != kLanes<Full>) {
    if (packed.columns <= kLanes<Narrow> && hints.channels % 4 == 0)
      return use_groups<4, Narrow>(packed, hints);
    if (packed.columns > kLanes<Narrow> && packed.columns <= kLanes<Full> && hints.channels % 2 == 0)
      return use_groups<2, Full>(packed, hints);
  }
  if (packed.columns <= kLanes<Narrow>) use_groups<2, Narrow>(packed, hints);
}
#endif

template <class T>
void choose_small(PackedWeights<T>& packed, ProductHints hints) {
  using Full = hn::ScalableTag<T>;
  using Narrow = NarrowTag<T>;
  const auto choose = [&](typename PackedWeights<T>::Kernel kernel, Index row_width) {
    packed.kernel = kernel;
    packed.row_width = row_width;
  };
  if (packed.columns == 1 && hints.patch_run_depth >= kLanes<Narrow> / 2) {
    return choose(hints.patch_run_depth >= kLanes<Full> ? &multiply_dot<Full, T> : &multiply_dot<Narrow, T>,
                  1);
  }
  if (hints.rows == 1) {
    if (packed.columns <= kLanes<Narrow>) return choose(&multiply_in_chains<1, Narrow, T>, kLanes<Narrow>);
    if (packed.columns <= kLanes<Full>) return choose(&multiply_in_chains<1, Full, T>, kLanes<Full>);
    if (packed.columns <= 2 * kLanes<Full>) return choose(&multiply_in_chains<2, Full, T>, 2 * kLanes<Full>);
    // A small GRU's three gates, whose weights are too few to gain from a batch.
    if (packed.columns <= 3 * kLanes<Full> && packed.depth <= kLanes<Full>)
      return choose(&multiply_in_chains<3, Full, T>, 3 * kLanes<Full>);
  }
#if HWY_TARGET != HWY_SCALAR
  if constexpr (sizeof(T) == 4) choose_groups<Narrow, Full>(packed, hints);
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
