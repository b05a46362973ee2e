// Each output is one dot product, with vectors along the taps. Several run at once to hide the latency of
// their sums, and each is summed in the same order wherever it falls.

#include "ops/kernels/polyphase.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/polyphase.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

enum class PhaseRows {
  One,     ///< A whole ratio down: all outputs have the same taps, which are loaded once for several.
  Exact,   ///< A row for each position that occurs.
  Blended  ///< Between two rows.
};

/// Where the next output lies. It moves on by additions, since a division costs as much as the dot product.
template <class T>
struct Cursor {
  const T* window;
  Index within;
  /// down / up, as a whole part and a remainder.
  Index frames_a_step;
  Index within_a_step;

  HWY_INLINE void advance(Index up) {
    within += within_a_step;
    const bool carries = within >= up;
    within -= carries ? up : 0;
    window += frames_a_step + Index{carries};
  }
};

template <int N, PhaseRows kRows, class T>
HWY_INLINE void resample_outputs(const Polyphase<T>& filter, Cursor<T>& cursor, T* output, Index stride) {
  using D = hn::ScalableTag<T>;
  const D d;
  const T *windows[N], *rows[N];
  hn::Vec<D> sums[N], blends[N];
  PULSELINE_UNROLL
  for (int n = 0; n < N; ++n) {
    Index row = kRows == PhaseRows::One ? 0 : cursor.within;
    blends[n] = sums[n] = hn::Zero(d);
    if constexpr (kRows == PhaseRows::Blended) {
      const Index scaled = cursor.within * filter.phases;
      row = scaled / filter.up;
      blends[n] = hn::Set(d, static_cast<T>(scaled % filter.up) / static_cast<T>(filter.up));
    }
    windows[n] = cursor.window;
    rows[n] = filter.rows + row * filter.row_width;
    cursor.advance(filter.up);
  }
  const auto accumulate = [&](Index k, bool is_whole) HWY_ATTR __attribute__((always_inline)) {
    PULSELINE_UNROLL
    for (int n = 0; n < N; ++n) {
      auto taps = hn::Load(d, rows[n] + k);
      if constexpr (kRows == PhaseRows::Blended)
        taps = hn::MulAdd(blends[n], hn::Sub(hn::Load(d, rows[n] + filter.row_width + k), taps), taps);
      auto x = hn::LoadU(d, windows[n] + k);
      // What lies past the window may be a NaN, which a tap of zero would not remove.
      if (!is_whole) x = hn::IfThenElseZero(hn::FirstN(d, filter.taps - k), x);
      sums[n] = hn::MulAdd(x, taps, sums[n]);
    }
  };
  Index k = 0;
  for (; k + kLanes<D> <= filter.taps; k += kLanes<D>) accumulate(k, true);
  if (k < filter.taps) accumulate(k, false);
  PULSELINE_UNROLL
  for (int n = 0; n < N; ++n) output[n * stride] = hn::GetLane(hn::SumOfLanes(d, sums[n]));
}

template <int N, PhaseRows kRows, class T>
HWY_NOINLINE void resample_with(Polyphase<T> filter, Cursor<T> cursor, T* output, Index stride, Index count) {
  for (; count >= N; count -= N, output += N * stride)
    resample_outputs<N, kRows>(filter, cursor, output, stride);
  for (; count > 0; --count, output += stride) resample_outputs<1, kRows>(filter, cursor, output, stride);
}

template <class T>
void resample(const Polyphase<T>& filter, const T* input, Index within, T* output, Index stride,
              Index count) {
  const auto run = filter.up == 1               ? &resample_with<8, PhaseRows::One, T>
                   : filter.up == filter.phases ? &resample_with<4, PhaseRows::Exact, T>
                                                : &resample_with<4, PhaseRows::Blended, T>;
  run(filter, {input, within, filter.down / filter.up, filter.down % filter.up}, output, stride, count);
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "ops/kernels/dispatch.h"

namespace pl {

template <class T>
PolyphaseKernel<T> polyphase_kernel() {
  return PULSELINE_DISPATCH(resample<T>);
}

template PolyphaseKernel<float> polyphase_kernel();
template PolyphaseKernel<double> polyphase_kernel();

}  // namespace pl
#endif
