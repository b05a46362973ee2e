// What the kernels for narrow weights share. Their tiles only sum, and one function ends them all, which
// keeps each of the many tiles small to compile. Highway compiles this file once for each instruction set.

#if defined(PULSELINE_NARROW_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PULSELINE_NARROW_INL_H_
#undef PULSELINE_NARROW_INL_H_
#else
#define PULSELINE_NARROW_INL_H_
#endif

#include "ops/kernels/products/narrow.h"
#include "ops/kernels/products/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

using Floats = hn::ScalableTag<float>;
constexpr Index kPanel = 4 * kLanes<Floats>;

/// Asks for the weights that a tile will reach a little after the `Bytes` at `weights`.
template <Index Bytes>
HWY_INLINE void prefetch_weights(const std::byte* weights) {
  constexpr Index kAhead = 8192;
  PULSELINE_UNROLL
  for (Index byte = 0; byte < Bytes; byte += kAlignment) __builtin_prefetch(weights + kAhead + byte);
}

template <int R, int V, class D>
HWY_INLINE void clear_sums(D d, hn::Vec<D> (&sums)[R][V]) {
  for_each_sum(d, sums, [d](hn::Vec<D>& sum, Index, Index) HWY_ATTR { sum = hn::Zero(d); });
}

/// The rows of `tile` are a whole panel apart.
template <int R, int V, class D>
HWY_INLINE void store_sums(D d, hn::Vec<D> (&sums)[R][V], hn::TFromD<D>* tile) {
  for_each_sum(d, sums,
               [=](hn::Vec<D>& sum, Index r, Index c) HWY_ATTR { hn::Store(sum, d, tile + r * kPanel + c); });
}

/// Scales `rows` rows of a panel's sums, adds the bias, applies the epilogue and stores them. `sum(r, c)` is
/// the vector of row r that begins at the panel's column c.
template <class Sum>
HWY_INLINE void finish_panel(const PackedWeights<float>& packed, const Product<float>& product, Index row,
                             Index rows, Index first, const Sum& sum) {
  const Floats d;
  const auto scaled = [&](Index r, Index c) HWY_ATTR {
    return hn::MulAdd(sum(r, c), hn::Load(d, packed.scales.data<float>() + first + c),
                      hn::Load(d, packed.bias.data<float>() + first + c));
  };
  if (packed.columns - first >= kPanel) {
    const Ending<float> ending(packed, product, first);
    for (Index r = 0; r < rows; ++r) {
      hn::Vec<Floats> sums[1][4];
      PULSELINE_UNROLL
      for (int v = 0; v < 4; ++v) sums[0][v] = scaled(r, v * kLanes<Floats>);
      finish_tile(d, sums, ending, row + r);
    }
    return;
  }
  for (Index c = 0; first + c < packed.columns; c += kLanes<Floats>) {
    const Ending<float> ending(packed, product, first + c);
    for (Index r = 0; r < rows; ++r) {
      hn::Vec<Floats> sums[1][1] = {{scaled(r, c)}};
      finish_tile(d, sums, ending, row + r);
    }
  }
}

/// The height of the next tile, when `left` rows are to be covered by as few as can do it. They share the
/// rows evenly, since a short tile waits on its own sums: 32 rows in tiles of up to 6 are 6, 6, 5, 5, 5, 5.
template <int Tallest>
HWY_INLINE Index next_height(Index left) {
  const auto rows = static_cast<std::uint32_t>(left);
  const std::uint32_t tiles = (rows + Tallest - 1) / Tallest;
  return (rows + tiles - 1) / tiles;
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
