// Products in integers, for `quantize: int8`. One instruction then does four multiply-adds in each lane.
//
// Each row of the input is rounded to unsigned codes, x = step * (code - zero), over that row's own range.
// So its bits depend on no other row, and chunks and batches change none. With w = scale * weight,
//
//     sum(x * w) = step * scale * (sum(code * weight) - zero * sum(weight))
//
// and each column's sum(weight) is worked out when packing.

#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>

#include "ops/kernels/products/narrow.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/products/narrow_integer.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/products/narrow-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

using Integers = hn::RebindToSigned<Floats>;

/// In each lane, adds the products of four codes with four weights. Highway 1.0 has no such operation.
/// Without VNNI, pairs of products are summed in 16 bits, so codes must stay below 128.
template <bool HasVnni>
HWY_INLINE hn::Vec<Integers> add_dots(hn::Vec<Integers> sum, hn::Vec<Integers> codes,
                                      hn::Vec<Integers> weights) {
  using V = hn::Vec<Integers>;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  if constexpr (HasVnni) {
    // An intrinsic would need a target of its own, for which every kernel would be compiled again.
    auto raw = sum.raw;
    asm("vpdpbusd %2, %1, %0" : "+v"(raw) : "v"(codes.raw), "v"(weights.raw));
    return V{raw};
  }
  return hn::Add(sum,
                 V{_mm512_madd_epi16(_mm512_maddubs_epi16(codes.raw, weights.raw), _mm512_set1_epi16(1))});
#elif HWY_TARGET == HWY_AVX2
  return hn::Add(sum,
                 V{_mm256_madd_epi16(_mm256_maddubs_epi16(codes.raw, weights.raw), _mm256_set1_epi16(1))});
#elif HWY_TARGET == HWY_SSE4
  return hn::Add(sum, V{_mm_madd_epi16(_mm_maddubs_epi16(codes.raw, weights.raw), _mm_set1_epi16(1))});
#elif HWY_ARCH_ARM_A64 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
  const int8x16_t x = vreinterpretq_s8_s32(codes.raw);
  const int8x16_t w = vreinterpretq_s8_s32(weights.raw);
#ifdef __ARM_FEATURE_DOTPROD
  return V(vdotq_s32(sum.raw, x, w));
#else
  return V(vpadalq_s16(sum.raw, vpaddq_s16(vmull_s8(vget_low_s8(x), vget_low_s8(w)), vmull_high_s8(x, w))));
#endif
#else
  PULSELINE_UNROLL
  for (int bits = 0; bits < 32; bits += 8) {
    // The codes are masked, since GCC 16 vectorises this wrongly if both factors have their signs extended.
    const V code = hn::And(hn::ShiftRightSame(codes, bits), hn::Set(Integers(), 255));
    sum = hn::Add(sum, hn::Mul(code, hn::ShiftRight<24>(hn::ShiftLeftSame(weights, 24 - bits))));
  }
  return sum;
#endif
}

struct RowScale {
  /// NaN if the row holds a NaN or an infinity.
  float step;
  std::int32_t zero;
};

/// The scale that spreads a row's range, and zero, over the codes up to `greatest_code`.
HWY_INLINE RowScale scale_row(const Product<float>& product, Index row, float greatest_code) {
  const Floats d;
  const auto zero = hn::Zero(d);
  auto least = zero;
  auto greatest = zero;
  auto is_finite = hn::Eq(zero, zero);
  const auto take = [&](hn::Vec<Floats> x) HWY_ATTR {
    least = hn::Min(least, x);
    greatest = hn::Max(greatest, x);
    is_finite = hn::And(is_finite, hn::Le(hn::Abs(x), hn::Set(d, std::numeric_limits<float>::max())));
  };
  for (const PatchRun<float>& patch_run : product.patch_runs) {
    const float* input = patch_run.input + row * patch_run.row_stride;
    Index left = patch_run.depth;
    for (; left >= kLanes<Floats>; left -= kLanes<Floats>, input += kLanes<Floats>) take(hn::LoadU(d, input));
    if (left > 0) take(hn::IfThenElseZero(hn::FirstN(d, left), hn::LoadU(d, input)));
  }
  if (!hn::AllTrue(d, is_finite)) return {std::numeric_limits<float>::quiet_NaN(), 0};
  // One code is kept spare, since rounding `zero` up moves the others by less than one.
  const float low = hn::GetLane(hn::MinOfLanes(d, least));
  const float high = hn::GetLane(hn::MaxOfLanes(d, greatest));
  const float step = std::max(high / (greatest_code - 1) - low / (greatest_code - 1), 1e-30F);
  return {step, static_cast<std::int32_t>(std::ceil(-low / step))};
}

/// Writes the codes of one row of the patch matrix.
HWY_NOINLINE RowScale round_row(const Product<float>& product, Index row, Index depth, float greatest_code,
                                std::uint8_t* codes) {
  const Floats d;
  const hn::Rebind<std::uint8_t, Floats> bytes;
  const RowScale scale = scale_row(product, row, greatest_code);
  // A tap that falls in a frame's padding has no run. A row that is not finite gives NaN whatever its codes.
  std::memset(codes, scale.zero, depth);
  if (std::isnan(scale.step)) return scale;
  const auto inverse = hn::Set(d, 1 / scale.step);
  const auto zero = hn::Set(d, static_cast<float>(scale.zero));
  for (const PatchRun<float>& patch_run : product.patch_runs) {
    const float* input = patch_run.input + row * patch_run.row_stride;
    generate(bytes, codes + patch_run.weight_row, patch_run.depth, [&](Index i) HWY_ATTR {
      const auto code = hn::MulAdd(hn::LoadU(d, input + i), inverse, zero);
      return hn::DemoteTo(bytes, hn::NearestInt(hn::Min(code, hn::Set(d, greatest_code))));
    });
  }
  return scale;
}

/// Writes the sums of R rows of codes, `depth` apart, with a panel of V vectors to `tile`.
template <bool HasVnni, int R, int V>
HWY_NOINLINE void sum_integers(const std::uint8_t* codes, Index depth, const std::byte* panel,
                               std::int32_t* tile) {
  const Integers d;
  constexpr Index kStepBytes = 4 * V * kLanes<Integers>;
  hn::Vec<Integers> sums[R][V];
  clear_sums(d, sums);
  for (const std::uint8_t* end = codes + depth; codes != end; codes += 4, panel += kStepBytes) {
    prefetch_weights<kStepBytes>(panel);
    hn::Vec<Integers> weights[V];
    PULSELINE_UNROLL
    for (int v = 0; v < V; ++v)
      weights[v] = hn::Load(d, reinterpret_cast<const std::int32_t*>(panel) + v * kLanes<Integers>);
    PULSELINE_UNROLL
    for (int r = 0; r < R; ++r) {
      std::int32_t four = 0;
      std::memcpy(&four, codes + r * depth, sizeof four);
      const auto repeated = hn::Set(d, four);
      PULSELINE_UNROLL
      for (int v = 0; v < V; ++v) sums[r][v] = add_dots<HasVnni>(sums[r][v], repeated, weights[v]);
    }
  }
  store_sums(d, sums, tile);
}

using IntegerTile = void (*)(const std::uint8_t*, Index, const std::byte*, std::int32_t*);

/// By height, the tiles for a whole panel and for half of one.
template <bool HasVnni, int... R>
constexpr auto list_integer_tiles(std::integer_sequence<int, R...> /*heights, less 1*/) {
  return std::array{
      std::array<IntegerTile, 2>{&sum_integers<HasVnni, R + 1, 4>, &sum_integers<HasVnni, R + 1, 2>}...};
}

template <bool HasVnni>
void multiply_integers(const PackedWeights<float>& packed, const Product<float>& product) {
  // Without VNNI, the partial products need registers too.
  constexpr int kTallest = HasVnni ? 6 : kHas32Registers ? 5 : 2;
  static constexpr auto kTiles = list_integer_tiles<HasVnni>(std::make_integer_sequence<int, kTallest>());
  const Integers d;
  const Index depth = round_up(packed.depth, 4);
  auto* const codes = reinterpret_cast<std::uint8_t*>(product.work);
  RowScale scales[kNarrowRowBlock];
  HWY_ALIGN std::int32_t tile[kTallest * kPanel];
  for (Index start = 0; start < product.rows; start += kNarrowRowBlock) {
    const Index rows = std::min(product.rows - start, kNarrowRowBlock);
    for (Index r = 0; r < rows; ++r)
      scales[r] = round_row(product, start + r, depth, HasVnni ? 255 : 127, codes + r * depth);
    for (Index first = 0; first < packed.columns; first += kPanel) {
      const std::int32_t* const column_sums = packed.column_sums.data<std::int32_t>() + first;
      for (Index row = 0, height = 0; row < rows; row += height) {
        height = next_height<kTallest>(rows - row);
        kTiles[height - 1][panel_width(packed, first) == kPanel ? 0 : 1](
            codes + row * depth, depth, packed.weights.data() + first * depth, tile);
        finish_panel(packed, product, start + row, height, first, [&](Index r, Index c) HWY_ATTR {
          const RowScale scale = scales[row + r];
          const auto excess = hn::Mul(hn::Set(d, scale.zero), hn::Load(d, column_sums + c));
          const auto sum = hn::ConvertTo(Floats(), hn::Sub(hn::Load(d, tile + r * kPanel + c), excess));
          return hn::Mul(sum, hn::Set(Floats(), scale.step));
        });
      }
    }
  }
}

void choose_integers(PackedWeights<float>& packed) {
  packed.kernel = &multiply_integers<false>;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  if (__builtin_cpu_supports("avx512vnni")) packed.kernel = &multiply_integers<true>;
#endif
  packed.row_width = kPanel;
  packed.work_bytes = round_up(kNarrowRowBlock * round_up(packed.depth, 4), kAlignment);
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "ops/kernels/dispatch.h"

namespace pl {

void choose_integer_kernel(PackedWeights<float>& packed) { PULSELINE_DISPATCH(choose_integers)(packed); }

}  // namespace pl
#endif
