// Tiles for the layers of a residual stack. They are so short that working out addresses in general would
// cost a third of them. Highway compiles this file once for each instruction set.

#if defined(PULSELINE_SQUARE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PULSELINE_SQUARE_INL_H_
#undef PULSELINE_SQUARE_INL_H_
#else
#define PULSELINE_SQUARE_INL_H_
#endif

#include "ops/kernels/products/groups-inl.h"

#if HWY_TARGET != HWY_SCALAR
HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

/// Ends a tile whose inputs went in fours. Two rows of its outputs fill one vector.
template <int R, class D>
HWY_INLINE void finish_two_rows_at_once(D d, hn::Vec<D> (&diagonals)[R][2], const float* side,
                                        const float* side_weights, Ending<float> ending, Index row) {
  hn::Vec<D> sums[R / 2][1];
  PULSELINE_UNROLL
  for (int r = 0; r < R; r += 2) {
    const auto even = fold_quad(diagonals[r]);
    const auto odd = fold_quad(diagonals[r + 1]);
    sums[r / 2][0] = join_pair(d, hn::ConcatLowerLower(d, odd, even), hn::ConcatUpperUpper(d, odd, even));
  }
  if (side != nullptr) {
    const auto once = hn::Load(hn::Half<D>(), side_weights);
    const auto twice = hn::Combine(d, once, once);
    PULSELINE_UNROLL
    for (int r = 0; r < R; r += 2) {
      const auto x = hn::ConcatUpperLower(d, hn::Set(d, side[r + 1]), hn::Set(d, side[r]));
      sums[r / 2][0] = hn::MulAdd(x, twice, sums[r / 2][0]);
    }
  }
  ending.output_stride = ending.residual_stride = ending.room = kLanes<D>;
  finish_tile(d, sums, ending, row / 2);
}

/// Rows [row, end), in whole tiles. `Group` inputs are broadcast at once. The bits are those of the general
/// tiles.
template <int Channels, int Group, int R, class D>
HWY_NOINLINE void multiply_square_tiles(const PackedWeights<float>& packed, const Product<float>& product,
                                        Index row, Index end) {
  static_assert(Channels * Group == 2 * kLanes<D>);
  const D d;
  Ending<float> ending(packed, product, 0);
  ending.output_stride = ending.residual_stride = ending.room = Channels;
  const PatchRun<float>* const first = product.patch_runs.data();
  const PatchRun<float>* const last = first + packed.depth / Channels;
  const bool has_side = packed.depth % Channels != 0;
  for (; row < end; row += R) {
    hn::Vec<D> partial[R][2];
    start_from_bias(d, partial, packed.bias.data<float>());
    const float* weights = packed.weights.data<float>();
    for (const PatchRun<float>* tap = first; tap != last; ++tap, weights += Channels * Channels) {
      accumulate_frames<Channels, Group>(d, partial, tap->input + row * Channels, weights);
    }
    const auto finish = [&](auto& sums) HWY_ATTR __attribute__((always_inline)) {
      if (has_side) accumulate_frames<1>(d, sums, last->input + row, weights);
      finish_tile(d, sums, ending, row);
    };
    if constexpr (Group == 1) {
      finish(partial);
    } else if constexpr (Group == 2) {
      hn::Vec<D> sums[R][1];
      PULSELINE_UNROLL
      for (int r = 0; r < R; ++r) sums[r][0] = join_diagonals<2>(d, partial[r]);
      finish(sums);
    } else {
      finish_two_rows_at_once(d, partial, has_side ? last->input + row : nullptr, weights, ending, row);
    }
  }
}

/// Computes as much of a square layer as its tiles cover, and returns the first row that is left.
template <int Channels, int Group, class D>
HWY_INLINE Index multiply_if_square(const PackedWeights<float>& packed, const Product<float>& product) {
  constexpr int kTall = tallest(2);
  if (!packed.is_square || packed.columns != Channels) return 0;
  // Tiles of 4 take up the slack: 32 rows are 4 x 6 + 2 x 4, where a last tile of 2 would wait on itself.
  Index tall = product.rows / kTall * kTall;
  if ((product.rows - tall) % 4 == 2 && tall > 0 && kTall % 4 == 2) tall -= kTall;
  const Index done = product.rows - (product.rows - tall) % 4;
  if (tall > 0) multiply_square_tiles<Channels, Group, kTall, D>(packed, product, 0, tall);
  if (done > tall) multiply_square_tiles<Channels, Group, 4, D>(packed, product, tall, done);
  return done;
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
