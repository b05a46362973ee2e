// Products of float32 inputs with narrow weights, which are widened in registers. Every tile sums in the same
// order, so a row's bits do not depend on the tile that it falls in.

#include <array>
#include <cstdint>
#include <utility>

#include "ops/kernels/products/narrow.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/products/narrow_widening.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/products/narrow-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

constexpr bool has_blocks(NarrowForm form) {
  return form == NarrowForm::Int8Blocks || form == NarrowForm::Int4Blocks;
}

constexpr Index bytes_of(NarrowForm form, Index weights) {
  return form == NarrowForm::Int4Blocks ? weights / 2 : form < NarrowForm::Int8 ? 2 * weights : weights;
}

/// Vector `v` of the V in a row of codes.
template <NarrowForm F, int V>
HWY_INLINE hn::Vec<Floats> widen(const std::byte* codes, int v) {
  const Floats d;
  const hn::RebindToSigned<Floats> integers;
  const auto load = [&]<class Code>(Code, int vector) HWY_ATTR {
    return hn::LoadU(hn::Rebind<Code, Floats>(),
                     reinterpret_cast<const Code*>(codes) + vector * kLanes<Floats>);
  };
  if constexpr (F == NarrowForm::Float16) {
    return hn::PromoteTo(d, load(hwy::float16_t{}, v));
  } else if constexpr (F == NarrowForm::BFloat16) {
    return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(integers, load(std::uint16_t{}, v))));
  } else if constexpr (F == NarrowForm::Int4Blocks) {
    const auto pairs = hn::PromoteTo(integers, load(std::uint8_t{}, v % (V / 2)));
    return hn::ConvertTo(d, v < V / 2 ? hn::And(pairs, hn::Set(integers, 15)) : hn::ShiftRight<4>(pairs));
  } else {
    return hn::ConvertTo(d, hn::PromoteTo(integers, load(std::int8_t{}, v)));
  }
}

/// Writes the sums of R rows from `row` on, with the panel from column `first`, to `tile`.
template <NarrowForm F, int R, int V>
HWY_NOINLINE void sum_widened(const PackedWeights<float>& packed, const Product<float>& product, Index row,
                              Index first, float* tile) {
  const Floats d;
  constexpr Index kWidth = V * kLanes<Floats>;
  constexpr Index kRowBytes = bytes_of(F, kWidth);
  const std::byte* const panel = packed.weights.data() + bytes_of(F, first * packed.depth);
  hn::Vec<Floats> sums[R][V];
  clear_sums(d, sums);

  for (const PatchRun<float>& patch_run : product.patch_runs) {
    const Index stride = patch_run.row_stride;
    const float* input = patch_run.input + row * stride;
    const float* const end = input + patch_run.depth;
    const std::byte* codes = panel + patch_run.weight_row * kRowBytes;
    // A block's scales are followed by its offsets.
    const float* block = nullptr;
    Index left_in_block = patch_run.depth;
    if constexpr (has_blocks(F)) {
      block = packed.blocks.data<float>() +
              2 * (first * (packed.depth / packed.block) + patch_run.weight_row / packed.block * kWidth);
      left_in_block = packed.block - patch_run.weight_row % packed.block;
    }
    while (input != end) {
      for (const float* stop = input + std::min<Index>(left_in_block, end - input); input != stop;
           ++input, codes += kRowBytes) {
        prefetch_weights<kRowBytes>(codes);
        hn::Vec<Floats> x[R];
        PULSELINE_UNROLL
        for (int r = 0; r < R; ++r) x[r] = hn::Set(d, input[r * stride]);
        PULSELINE_UNROLL
        for (int v = 0; v < V; ++v) {
          auto weight = widen<F, V>(codes, v);
          if constexpr (has_blocks(F)) {
            const float* scales = block + v * kLanes<Floats>;
            weight = hn::MulAdd(weight, hn::Load(d, scales), hn::Load(d, scales + kWidth));
          }
          PULSELINE_UNROLL
          for (int r = 0; r < R; ++r) sums[r][v] = add_product(sums[r][v], x[r], weight);
        }
      }
      if constexpr (has_blocks(F)) block += 2 * kWidth;
      left_in_block = packed.block;
    }
  }
  store_sums(d, sums, tile);
}

using WidenedTile = void (*)(const PackedWeights<float>&, const Product<float>&, Index, Index, float*);
constexpr int kTallestWidened = tallest(4);

/// By height, the tiles for a whole panel and for half of one.
using WidenedTiles = std::array<std::array<WidenedTile, 2>, kTallestWidened>;

HWY_NOINLINE void multiply_with_tiles(const WidenedTiles& tiles, const PackedWeights<float>& packed,
                                      const Product<float>& product) {
  HWY_ALIGN float tile[kTallestWidened * kPanel];
  for (Index start = 0; start < product.rows; start += kNarrowRowBlock) {
    const Index end = std::min(product.rows, start + kNarrowRowBlock);
    for (Index first = 0; first < packed.columns; first += kPanel) {
      for (Index row = start, height = 0; row < end; row += height) {
        height = next_height<kTallestWidened>(end - row);
        tiles[height - 1][panel_width(packed, first) == kPanel ? 0 : 1](packed, product, row, first, tile);
        finish_panel(packed, product, row, height, first,
                     [&](Index r, Index c) HWY_ATTR { return hn::Load(Floats(), tile + r * kPanel + c); });
      }
    }
  }
}

template <NarrowForm F, int... R>
constexpr WidenedTiles list_widened_tiles(std::integer_sequence<int, R...> /*heights, less 1*/) {
  return {{{&sum_widened<F, R + 1, 4>, &sum_widened<F, R + 1, 2>}...}};
}

template <NarrowForm F>
void multiply_widened(const PackedWeights<float>& packed, const Product<float>& product) {
  static constexpr WidenedTiles kTiles =
      list_widened_tiles<F>(std::make_integer_sequence<int, kTallestWidened>());
  multiply_with_tiles(kTiles, packed, product);
}

void choose_widening(PackedWeights<float>& packed, NarrowForm form) {
  constexpr std::array kKernels{&multiply_widened<NarrowForm::Float16>,
                                &multiply_widened<NarrowForm::BFloat16>, &multiply_widened<NarrowForm::Int8>,
                                &multiply_widened<NarrowForm::Int8Blocks>,
                                &multiply_widened<NarrowForm::Int4Blocks>};
  packed.kernel = kKernels[static_cast<std::size_t>(form)];
  packed.row_width = kPanel;
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "ops/kernels/dispatch.h"

namespace pl {

void choose_widening_kernel(PackedWeights<float>& packed, NarrowForm form) {
  PULSELINE_DISPATCH(choose_widening)(packed, form);
}

}  // namespace pl
#endif
