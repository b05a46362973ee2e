// Products of one to four channels. A vector across the output channels would be mostly idle, so here it runs
// along time, and holds as many whole frames as fit: with 3 channels and 16 lanes, 5 frames. The lines keep
// their layout. A vector of the input is loaded as it lies, and for each of its channels a permute spreads
// that channel over its own frame's lanes:
//
//     loaded           a0 b0 c0 a1 b1 c1 ...
//     channel b        b0 b0 b0 b1 b1 b1 ...
//     b's weights      w0 w1 w2 w0 w1 w2 ...
//
// Permutes are slower than multiply-adds. So where the input has as many channels as the output, the loaded
// vector meets the diagonals of the weights instead, as in groups-inl.h: lane i of diagonal s adds input i to
// output (i + s) % channels. Turning each diagonal's sums back within their frames, once, completes them.

#include <algorithm>

#include "ops/kernels/products/along_time.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/products/along_time.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/products/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

using TimeTag = hn::ScalableTag<float>;
constexpr Index kTimeLanes = kLanes<TimeTag>;

/// These loads straddle cache lines. Left to itself, GCC repeats one in each multiply-add that uses it.
HWY_INLINE hn::Vec<TimeTag> load_once(const float* input) {
  auto loaded = hn::LoadU(TimeTag(), input);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm("" : "+v"(loaded.raw));
#endif
  return loaded;
}

/// Adds runs whose frames have C channels, as the output's do, to R vectors from frame `row` on.
template <int C, int R>
HWY_INLINE void sum_diagonals(const PackedWeights<float>& packed, std::span<const PatchRun<float>> patch_runs,
                              Index row, hn::Vec<TimeTag> (&sums)[R][1]) {
  const TimeTag d;
  hn::Vec<TimeTag> diagonals[R][C];
  for_each_sum(d, diagonals, [&](hn::Vec<TimeTag>& sum, Index r, Index c) HWY_ATTR {
    sum = c == 0 ? sums[r][0] : hn::Zero(d);
  });
  const float* weights = packed.weights.data<float>();
  for (const PatchRun<float>& patch_run : patch_runs) {
    const float* input = patch_run.input + row * C;
    const float* const stop = input + patch_run.depth;
    do {
      PULSELINE_UNROLL
      for (int r = 0; r < R; ++r) {
        const auto x = load_once(input + r * (kTimeLanes / C * C));
        PULSELINE_UNROLL
        for (int s = 0; s < C; ++s)
          diagonals[r][s] = hn::MulAdd(x, hn::Load(d, weights + s * kTimeLanes), diagonals[r][s]);
      }
      weights += C * kTimeLanes;
    } while ((input += C) != stop);
  }
  for_each_sum(d, diagonals, [&](hn::Vec<TimeTag>& sum, Index r, Index c) HWY_ATTR {
    const auto turn =
        hn::SetTableIndices(d, packed.spreads.data<std::int32_t>() + kFirstTurn * kTimeLanes + c);
    sums[r][0] = c == 0 ? sum : hn::Add(sums[r][0], hn::TableLookupLanes(sum, turn));
  });
}

/// Likewise a run whose frames have any few channels.
template <int R>
HWY_INLINE void sum_spread(const PackedWeights<float>& packed, const PatchRun<float>& patch_run, Index row,
                           Index frames, hn::Vec<TimeTag> (&sums)[R][1]) {
  const TimeTag d;
  const Index channels = patch_run.row_stride;
  const std::int32_t* const spreads =
      packed.spreads.data<std::int32_t>() + spread_number(channels, 0) * kTimeLanes;
  const float* weights = packed.weights.data<float>() + patch_run.weight_row * kTimeLanes;
  const float* input = patch_run.input + row * channels;
  for (const float* stop = input + patch_run.depth; input != stop; input += channels) {
    hn::Vec<TimeTag> loaded[R];
    PULSELINE_UNROLL
    for (int r = 0; r < R; ++r) loaded[r] = hn::LoadU(d, input + r * frames * channels);
    Index channel = 0;
    do {
      const auto spread = hn::SetTableIndices(d, spreads + channel * kTimeLanes);
      const auto weight = hn::Load(d, weights);
      weights += kTimeLanes;
      PULSELINE_UNROLL
      for (int r = 0; r < R; ++r)
        sums[r][0] = hn::MulAdd(hn::TableLookupLanes(loaded[r], spread), weight, sums[r][0]);
    } while (++channel < channels);
  }
}

/// C is the channels of both the taps and the output, or 0 if those differ.
template <int C>
void multiply_along_time(const PackedWeights<float>& packed, const Product<float>& product) {
  const TimeTag d;
  const Index frames = C > 0 ? kTimeLanes / std::max(C, 1) : packed.frames_a_vector;
  const Index columns = C > 0 ? C : packed.columns;
  const Index rows = product.rows;
  const std::span patch_runs = product.patch_runs;
  const std::size_t taps = C == 0 ? 0 : patch_runs.size() - (packed.grouped_depth < packed.depth ? 1 : 0);
  Ending<float> ending(packed, product, 0);
  ending.residual_stride = frames * columns;
  Index row = 0;
  Index vector = 0;
  const auto tile = [&]<int R>(std::integral_constant<int, R>) HWY_ATTR __attribute__((always_inline)) {
    hn::Vec<TimeTag> sums[R][1];
    start_from_bias(d, sums, packed.bias.data<float>());
    if constexpr (C > 0) sum_diagonals<C>(packed, patch_runs.first(taps), row, sums);
    for (const PatchRun<float>& patch_run : patch_runs.subspan(taps))
      sum_spread(packed, patch_run, row, frames, sums);
    apply_epilogue(d, sums, ending, vector);
    // Each store overwrites the idle lanes of the one before. If C > 0, those are fewer than a frame's.
    PULSELINE_UNROLL
    for (int r = 0; r < R; ++r, row += frames, ++vector) {
      const Index room = C > 0 && r + 1 < R ? kTimeLanes : (rows - row) * columns;
      store_within(d, sums[r][0], ending.output + row * columns, room);
    }
  };
  // 64 frames of 3 channels are 13 vectors of 16 lanes, and so take two tiles.
  constexpr int kTall = C == 0 ? 4 : kHas32Registers ? (C == 4 ? 6 : 7) : (C == 4 ? 3 : 4);
  while (rows - row > (kTall - 1) * frames) tile(std::integral_constant<int, kTall>());
  if constexpr (kTall > 4) {
    if (rows - row > (kTall - 2) * frames) tile(std::integral_constant<int, kTall - 1>());
    if (rows - row > 3 * frames) tile(std::integral_constant<int, 4>());
  }
  while (row < rows) tile(std::integral_constant<int, 1>());
}

Index time_lanes() { return kTimeLanes; }

PackedWeights<float>::Kernel find_along_time(Index square_channels) {
  if constexpr (kTimeLanes >= 8) {
    if (square_channels == 4) return &multiply_along_time<4>;
    if (square_channels == 3) return &multiply_along_time<3>;
  }
  if constexpr (kTimeLanes >= 4) {
    if (square_channels == 2) return &multiply_along_time<2>;
  }
  return &multiply_along_time<0>;
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "ops/kernels/dispatch.h"

namespace pl {

bool pack_along_time(PackedWeights<float>& packed, const Tensor& weights, const Tensor& bias,
                     ProductHints hints) {
  const Index widest = std::max(hints.packed_channels, packed.columns);
  // One output of a long window is faster as a dot product, which permutes nothing.
  const bool is_long_dot = packed.columns == 1 && hints.patch_run_depth > 64;
  if (hints.packed_channels == 0 || widest > kFewChannels || hints.rows < 8 || is_long_dot) return false;
  const Index lanes = PULSELINE_DISPATCH(time_lanes)();
  if (lanes < 2 * widest) return false;
  const Index columns = packed.columns;
  const bool is_square = hints.channels == columns && widest == columns && columns > 1;
  packed.kernel = PULSELINE_DISPATCH(find_along_time)(is_square ? columns : 0);
  packed.frames_a_vector = lanes / widest;
  packed.grouped_depth = is_square ? hints.taps_depth : 0;
  packed.allocate_weights(packed.depth * lanes * Index{sizeof(float)});
  packed.bias = Buffer(lanes * Index{sizeof(float)});
  packed.spreads = Buffer((kFirstTurn + kFewChannels) * lanes * Index{sizeof(std::int32_t)});
  for (Index lane = 0; lane < packed.frames_a_vector * columns; ++lane) {
    const Index frame = lane / columns;
    const Index own = lane % columns;
    packed.bias.data<float>()[lane] = static_cast<float>(bias.at(own));
    for (Index k = 0; k < packed.depth; ++k) {
      const Index diagonal = k % columns;
      const Index at = k < packed.grouped_depth ? (k - diagonal + own) * columns + (own + diagonal) % columns
                                                : k * columns + own;
      packed.weights.data<float>()[k * lanes + lane] = static_cast<float>(weights.at(at));
    }
    const auto set_permute = [&](Index number, Index source) {
      packed.spreads.data<std::int32_t>()[number * lanes + lane] = static_cast<std::int32_t>(source);
    };
    for (Index channels = 1; channels <= widest; ++channels) {
      for (Index channel = 0; channel < channels; ++channel)
        set_permute(spread_number(channels, channel), frame * channels + channel);
    }
    for (Index diagonal = 1; diagonal < columns; ++diagonal)
      set_permute(kFirstTurn + diagonal, frame * columns + (own + columns - diagonal) % columns);
  }
  return true;
}

}  // namespace pl
#endif
