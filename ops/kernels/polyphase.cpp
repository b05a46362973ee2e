// Each output is one dot product, with vectors along the taps. Several run at once to hide the latency of
// their sums, and each is summed in the same order wherever it falls.
//
// Loads are the limit, since a window is unaligned and its vectors straddle cache lines. So the outputs that
// run together are, where there are enough of them, not neighbours but those that can share their loads.

#include "ops/kernels/polyphase.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/polyphase.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

enum class PhaseRows {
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

/// The vector of a window at tap `k`, its last and only partly filled. What lies past the window may be a
/// NaN, which a tap of zero would not remove.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_last(D d, const T* window, Index k, Index taps) {
  return hn::IfThenElseZero(hn::FirstN(d, taps - k), hn::LoadU(d, window + k));
}

template <PhaseRows kRows, class D, class T>
HWY_INLINE hn::Vec<D> load_taps(D d, const T* row, Index row_width, hn::Vec<D> blend) {
  const auto taps = hn::Load(d, row);
  if constexpr (kRows == PhaseRows::Exact) return taps;
  return hn::MulAdd(blend, hn::Sub(hn::Load(d, row + row_width), taps), taps);
}

/// N outputs from the cursor on. With `kSharesRow` they lie `up` apart, so all have the same phase, and the
/// cursor moves on by one.
template <int N, PhaseRows kRows, bool kSharesRow, class T>
HWY_INLINE void resample_outputs(const Polyphase<T>& filter, Cursor<T>& cursor, T* output, Index stride) {
  using D = hn::ScalableTag<T>;
  const D d;
  const T *windows[N], *rows[N];
  hn::Vec<D> sums[N], blends[N];
  PULSELINE_UNROLL
  for (int n = 0; n < N; ++n) {
    Index row = cursor.within;
    blends[n] = sums[n] = hn::Zero(d);
    if constexpr (kRows == PhaseRows::Blended) {
      const Index scaled = cursor.within * filter.phases;
      row = scaled / filter.up;
      blends[n] = hn::Set(d, static_cast<T>(scaled % filter.up) / static_cast<T>(filter.up));
    }
    windows[n] = cursor.window + (kSharesRow ? n * filter.down : 0);
    rows[n] = filter.rows + row * filter.row_width;
    if (!kSharesRow || n == N - 1) cursor.advance(filter.up);
  }
  Index k = 0;
  for (; k + kLanes<D> <= filter.taps; k += kLanes<D>) {
    PULSELINE_UNROLL
    for (int n = 0; n < N; ++n) {
      const auto taps = load_taps<kRows>(d, rows[n] + k, filter.row_width, blends[n]);
      sums[n] = hn::MulAdd(hn::LoadU(d, windows[n] + k), taps, sums[n]);
    }
  }
  PULSELINE_UNROLL
  for (int n = 0; n < N; ++n) {
    if (k < filter.taps) {
      const auto taps = load_taps<kRows>(d, rows[n] + k, filter.row_width, blends[n]);
      sums[n] = hn::MulAdd(load_last(d, windows[n], k, filter.taps), taps, sums[n]);
    }
    output[n * (kSharesRow ? filter.up : 1) * stride] = hn::GetLane(hn::SumOfLanes(d, sums[n]));
  }
}

template <PhaseRows kRows, class T>
HWY_NOINLINE void resample_by_phases(Polyphase<T> filter, Cursor<T> cursor, T* output, Index stride,
                                     Index count) {
  if constexpr (kRows == PhaseRows::Exact) {
    constexpr int kSharing = 8;
    for (; count >= kSharing * filter.up; count -= kSharing * filter.up) {
      for (Index phase = 0; phase < filter.up; ++phase)
        resample_outputs<kSharing, kRows, true>(filter, cursor, output + phase * stride, stride);
      cursor.window += (kSharing - 1) * filter.down;
      output += kSharing * filter.up * stride;
    }
  }
  for (; count >= 4; count -= 4, output += 4 * stride)
    resample_outputs<4, kRows, false>(filter, cursor, output, stride);
  for (; count > 0; --count, output += stride)
    resample_outputs<1, kRows, false>(filter, cursor, output, stride);
}

/// N outputs of a whole ratio down, which all have the same taps. They are neighbours, or with `kSlides` a
/// vector's lanes apart.
///
/// The taps are walked in `down` passes: for 3, vectors 0, 3, 6, ..., then 1, 4, 7, ... and 2, 5, 8, ... With
/// 16 lanes, outputs 0 and 16 have windows 3 vectors apart. So what output 16 reads in one step of a pass,
/// output 0 reads in the next, and a step loads one vector of the signal for all N outputs.
template <int N, bool kSlides, class T>
HWY_INLINE void decimate_outputs(const Polyphase<T>& filter, const T* window, T* output, Index stride) {
  using D = hn::ScalableTag<T>;
  const D d;
  const Index step = filter.down * kLanes<D>;
  const Index apart = kSlides ? step : filter.down;
  const Index whole = filter.taps / kLanes<D> * kLanes<D>;
  hn::Vec<D> sums[N], x[N];
  PULSELINE_UNROLL
  for (int n = 0; n < N; ++n) x[n] = sums[n] = hn::Zero(d);
  for (Index first = 0; first < std::min(step, whole); first += kLanes<D>) {
    PULSELINE_UNROLL
    for (int n = 1; kSlides && n < N; ++n) x[n] = hn::LoadU(d, window + (n - 1) * apart + first);
    for (Index k = first; k < whole; k += step) {
      const auto taps = hn::Load(d, filter.rows + k);
      PULSELINE_UNROLL
      for (int n = 0; n < N; ++n) {
        x[n] = kSlides && n < N - 1 ? x[(n + 1) % N] : hn::LoadU(d, window + n * apart + k);
        sums[n] = hn::MulAdd(x[n], taps, sums[n]);
      }
    }
  }
  PULSELINE_UNROLL
  for (int n = 0; n < N; ++n) {
    if (whole < filter.taps) {
      const auto last = load_last(d, window + n * apart, whole, filter.taps);
      sums[n] = hn::MulAdd(last, hn::Load(d, filter.rows + whole), sums[n]);
    }
    output[n * (kSlides ? kLanes<D> : 1) * stride] = hn::GetLane(hn::SumOfLanes(d, sums[n]));
  }
}

template <class T>
HWY_NOINLINE void decimate(Polyphase<T> filter, const T* input, T* output, Index stride, Index count) {
  constexpr Index kWidth = kLanes<hn::ScalableTag<T>>;
  // A sum and a vector of the signal for each, in 32 registers or in 16.
  constexpr int kSliding = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 10 : 6;
  Index t = 0;
  for (; t + kSliding * kWidth <= count; t += kSliding * kWidth) {
    for (Index at = t; at < t + kWidth; ++at)
      decimate_outputs<kSliding, true>(filter, input + at * filter.down, output + at * stride, stride);
  }
  for (; t + 8 <= count; t += 8)
    decimate_outputs<8, false>(filter, input + t * filter.down, output + t * stride, stride);
  for (; t < count; ++t)
    decimate_outputs<1, false>(filter, input + t * filter.down, output + t * stride, stride);
}

template <class T>
void resample(const Polyphase<T>& filter, const T* input, Index within, T* output, Index stride,
              Index count) {
  if (filter.up == 1) return decimate(filter, input, output, stride, count);
  const auto run = filter.up == filter.phases ? &resample_by_phases<PhaseRows::Exact, T>
                                              : &resample_by_phases<PhaseRows::Blended, T>;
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
