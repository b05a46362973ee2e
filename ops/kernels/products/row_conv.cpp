#include "ops/kernels/products/row_conv.h"

#include "ops/kernels/products/gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/products/row_conv.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/products/groups-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

/// Calls `take` with the start of each of frame t's runs, oldest first: the newest may still be on its way.
template <class Take>
HWY_INLINE void for_each_run(const RowConv& conv, const Call& call, Frames t, const Take& take) {
  const LineView& line = call.lines[call.operands[0].line];
  const Index ring = line.capacity * line.frame_bytes;
  const Index step = conv.dilation * line.frame_bytes;
  Index offset =
      (t * conv.stride - conv.pad_before + call.operands[0].offset - line.origin) * line.frame_bytes;
  Index left = conv.runs;
  do {
    take(reinterpret_cast<const float*>(line.base + (offset < 0 ? offset + ring : offset)));
    offset += step;
  } while (--left > 0);
}

/// For any depth.
template <int V, class D>
HWY_INLINE void sum_in_chains(D d, const RowConv& conv, const Call& call, Frames t,
                              hn::Vec<D> (&sums)[1][V]) {
  constexpr Index kWidth = V * kLanes<D>;
  hn::Vec<D> chains[4][1][V];
  start_chains(d, chains, conv.packed.bias.data<float>());
  const float* weights = conv.packed.weights.data<float>();
  for_each_run(
      conv, call, t, [&](const float* input) HWY_ATTR __attribute__((always_inline)) {
        accumulate_in_chains(d, chains, input, conv.depth, weights);
        weights += conv.depth * kWidth;
      });
  if (conv.side_channels > 0)
    accumulate_in_chains(d, chains, call.in<float>(1, t), conv.side_channels, weights);
  PULSELINE_UNROLL
  for (int v = 0; v < V; ++v) sums[0][v] = join_chains(chains, v);
}

/// The inputs that a square conv broadcasts at once; see groups-inl.h. Four need a row of half a vector.
template <class D>
constexpr int kGroup = 2 * kLanes<D> == kLanes<hn::ScalableTag<float>> ? 4 : 2;

#if HWY_TARGET != HWY_SCALAR
/// For runs as deep as the row is wide, and a side of one channel at most.
template <int V, class D>
HWY_INLINE void sum_square(D d, const RowConv& conv, const Call& call, Frames t, hn::Vec<D> (&sums)[1][V]) {
  constexpr Index kWidth = V * kLanes<D>;
  const DiagonalsTag<kGroup<D>, D> wide;
  const float* weights = conv.packed.weights.data<float>();
  start_from_bias(d, sums, conv.packed.bias.data<float>());
  if (conv.side_channels > 0)
    accumulate(d, sums, call.in<float>(1, t), 0, weights + conv.packed.grouped_depth * kWidth);
  hn::Vec<DiagonalsTag<kGroup<D>, D>> chains[2][1][2 * V];
  PULSELINE_UNROLL
  for (int i = 0; i < 4 * V; ++i) chains[i / (2 * V)][0][i % (2 * V)] = hn::Zero(wide);
  PULSELINE_UNROLL
  for (int v = 0; v < V; ++v) {
    if constexpr (kGroup<D> == 4) {
      chains[0][0][v] = hn::ZeroExtendVector(wide, sums[0][v]);
    } else {
      chains[0][0][v] = sums[0][v];
    }
  }
  for_each_run(
      conv, call, t, [&](const float* input) HWY_ATTR __attribute__((always_inline)) {
        PULSELINE_UNROLL
        for (int k = 0; k < kWidth; k += kGroup<D>)
          accumulate<kGroup<D>>(wide, chains[k / kGroup<D> % 2], input + k, 0, weights + k * kWidth);
        weights += kWidth * kWidth;
      });
  PULSELINE_UNROLL
  for (int v = 0; v < V; ++v) {
    sums[0][v] = join_diagonals<kGroup<D>>(
        d, {hn::Add(chains[0][0][v], chains[1][0][v]), hn::Add(chains[0][0][V + v], chains[1][0][V + v])});
  }
}
#endif

template <int V, bool IsSquare, class D>
void convolve(const RowConv& conv, const Call& call) noexcept {
  const D d;
  hn::Vec<D> sums[1][V];
#if HWY_TARGET != HWY_SCALAR
  if constexpr (IsSquare) sum_square(d, conv, call, call.first, sums);
#endif
  if constexpr (!IsSquare) sum_in_chains(d, conv, call, call.first, sums);
  const float* residual = conv.residual_input > 0 ? call.in<float>(conv.residual_input, call.first) : nullptr;
  Ending<float> ending(conv.packed, {.output = call.out<float>(), .residual = residual}, 0);
  if constexpr (IsSquare) ending.room = V * kLanes<D>;
  if (conv.applies_tanh) {
    PULSELINE_UNROLL
    for (int v = 0; v < V; ++v) sums[0][v] = unary<Unary::Kind::Tanh>(d, sums[0][v]);
  }
  finish_tile(d, sums, ending, 0);
}

template <int V, class D>
void choose_for_width(RowConv& conv) {
  const Index width = conv.packed.row_width = V * kLanes<D>;
  conv.kernel = &convolve<V, false, D>;
  if (HWY_TARGET == HWY_SCALAR || conv.depth != width || conv.packed.columns != width ||
      conv.side_channels > 1)
    return;
  conv.kernel = &convolve<V, true, D>;
  conv.packed.grouped_depth = conv.runs * width;
  conv.packed.group = kGroup<D>;
}

void choose_row_kernel(RowConv& conv) {
  using Full = hn::ScalableTag<float>;
  using Narrow = NarrowTag<float>;
  if (conv.packed.columns <= kLanes<Narrow>) return choose_for_width<1, Narrow>(conv);
  if (conv.packed.columns <= kLanes<Full>) return choose_for_width<1, Full>(conv);
  choose_for_width<2, Full>(conv);
}

Index widest_row() { return 2 * kLanes<hn::ScalableTag<float>>; }

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "ops/kernels/dispatch.h"

namespace pl {

Index widest_row_conv() { return PULSELINE_DISPATCH(widest_row)(); }

void pack_row_conv(RowConv& conv, const Tensor& weights, const Tensor& bias, Epilogue epilogue) {
  conv.packed = {.depth = weights.shape()[0], .columns = weights.shape()[1], .epilogue = epilogue};
  PULSELINE_DISPATCH(choose_row_kernel)(conv);
  fill_panels(conv.packed, weights, bias);
}

}  // namespace pl
#endif
