// The FFT is Stockham's, in radices 2 to 5: each pass goes from one buffer to the other, and none reverses
// digits. Before a pass, the data are `run` interleaved transforms that are still to be done, where `run` is
// the product of the radices so far. Neighbours within a run share their twiddles, so vectors lie along it.
// For 200 points the radices are 4, 5, 5 and 2, and the runs 1, 4, 20 and 100.

#include "ops/kernels/spectral.h"

#include <algorithm>
#include <array>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/spectral.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

template <class T>
using FftTag = hn::CappedTag<T, kWholeVectors>;

/// A vector of complex numbers.
template <class D>
struct Complex {
  using T = hn::TFromD<D>;
  hn::Vec<D> re;
  hn::Vec<D> im;

  static HWY_INLINE Complex load(Split<const T> from, Index i) {
    return {hn::LoadU(D(), from.re + i), hn::LoadU(D(), from.im + i)};
  }
  HWY_INLINE void store(Split<T> to, Index i) const {
    hn::StoreU(re, D(), to.re + i);
    hn::StoreU(im, D(), to.im + i);
  }
  HWY_INLINE Complex operator+(Complex b) const { return {hn::Add(re, b.re), hn::Add(im, b.im)}; }
  HWY_INLINE Complex operator-(Complex b) const { return {hn::Sub(re, b.re), hn::Sub(im, b.im)}; }
  HWY_INLINE Complex operator*(Complex b) const {
    return {hn::NegMulAdd(im, b.im, hn::Mul(re, b.re)), hn::MulAdd(im, b.re, hn::Mul(re, b.im))};
  }
  HWY_INLINE Complex operator*(double factor) const {
    const auto by = hn::Set(D(), static_cast<T>(factor));
    return {hn::Mul(re, by), hn::Mul(im, by)};
  }
  /// This plus `factor` times b.
  HWY_INLINE Complex plus(double factor, Complex b) const {
    const auto by = hn::Set(D(), static_cast<T>(factor));
    return {hn::MulAdd(b.re, by, re), hn::MulAdd(b.im, by, im)};
  }
  HWY_INLINE Complex plus_i(Complex b) const { return {hn::Sub(re, b.im), hn::Add(im, b.re)}; }
  HWY_INLINE Complex minus_i(Complex b) const { return {hn::Add(re, b.im), hn::Sub(im, b.re)}; }
};

/// The DFT of the R vectors that lie `apart` from element `i`. The odd radices pair each input with its
/// mirror image, whose root of unity is the conjugate: sums get the cosines, and differences the sines.
template <int R, class D, class T>
HWY_INLINE std::array<Complex<D>, R> butterfly(Split<T> x, Index i, Index apart) {
  using C = Complex<D>;
  const C a = C::load(x, i), b = C::load(x, i + apart);
  if constexpr (R == 2) {
    return {a + b, a - b};
  } else if constexpr (R == 3) {
    constexpr double kSin120 = 0.86602540378443865;
    const C c = C::load(x, i + 2 * apart);
    const C even = a.plus(-0.5, b + c), odd = (b - c) * kSin120;
    return {a + (b + c), even.minus_i(odd), even.plus_i(odd)};
  } else if constexpr (R == 4) {
    const C c = C::load(x, i + 2 * apart), d = C::load(x, i + 3 * apart);
    return {(a + c) + (b + d), (a - c).minus_i(b - d), (a + c) - (b + d), (a - c).plus_i(b - d)};
  } else {
    constexpr double kCos72 = 0.30901699437494742, kCos144 = -0.80901699437494742;
    constexpr double kSin72 = 0.95105651629515357, kSin144 = 0.58778525229247313;
    const C c = C::load(x, i + 2 * apart), d = C::load(x, i + 3 * apart), e = C::load(x, i + 4 * apart);
    const C even1 = a.plus(kCos72, b + e).plus(kCos144, c + d),
            odd1 = ((b - e) * kSin72).plus(kSin144, c - d);
    const C even2 = a.plus(kCos144, b + e).plus(kCos72, c + d),
            odd2 = ((b - e) * kSin144).plus(-kSin72, c - d);
    return {a + (b + e) + (c + d), even1.minus_i(odd1), even2.minus_i(odd2), even2.plus_i(odd2),
            even1.plus_i(odd1)};
  }
}

/// Calls `visit(i)` for vectors that cover `count` elements, at least one vector's worth. The last one steps
/// back to end with them, and so repeats some work.
template <class D, class Visit>
HWY_INLINE void cover(Index count, const Visit& visit) {
  for (Index i = 0; i < count; i += kLanes<D>) visit(std::min(i, count - kLanes<D>));
}

/// Stores a vector that begins at element `i` of some runs of 4, which lie `apart` in their new place.
template <class D, class T>
HWY_INLINE void store_in_fours(D d, hn::Vec<D> v, T* to, Index i, Index apart) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kLanes<D> / 4 > 1) {
    const hn::Half<D> half;
    store_in_fours(half, hn::LowerHalf(half, v), to, i, apart);
    return store_in_fours(half, hn::UpperHalf(half, v), to + kLanes<D> / 8 * apart, i, apart);
  }
#endif
  hn::StoreU(v, d, to + (i >> 2) * apart + (i & 3));
}

/// Runs of 1 or 4 would leave lanes empty, so here a vector holds several, and each lane has its own twiddle.
/// The last vector spills into the slack of both buffers.
template <int R, int kRun, class T>
HWY_NOINLINE void pass_across_runs(const FftPass& pass, const T* twiddles, Split<T> x, Split<T> y) {
  using D = FftTag<T>;
  const Index apart = pass.runs * kRun;
  for (Index i = 0; i < apart; i += kLanes<D>) {
    auto v = butterfly<R, D>(x, i, apart);
    PULSELINE_UNROLL
    for (int k = 1; k < R; ++k)
      v[k] = v[k] * Complex<D>::load({twiddles, twiddles + apart}, 2 * (k - 1) * apart + i);
    if constexpr (kRun == 1) {
      hn::StoreInterleaved4(v[0].re, v[1].re, v[2].re, v[3].re, D(), y.re + 4 * i);
      hn::StoreInterleaved4(v[0].im, v[1].im, v[2].im, v[3].im, D(), y.im + 4 * i);
    } else {
      PULSELINE_UNROLL
      for (int k = 0; k < R; ++k) {
        store_in_fours(D(), v[k].re, y.re + 4 * k, i, 4 * R);
        store_in_fours(D(), v[k].im, y.im + 4 * k, i, 4 * R);
      }
    }
  }
}

template <int R, class D, class T>
HWY_NOINLINE void pass_along_runs(const FftPass& pass, const T* twiddles, Split<T> x, Split<T> y) {
  const Index run = pass.run, runs = pass.runs;
  for (Index p = 0; p < runs; ++p) {
    cover<D>(
        run, [&](Index q) HWY_ATTR __attribute__((always_inline)) {
          auto v = butterfly<R, D>(x, p * run + q, runs * run);
          // The first run's twiddles are all 1, and the last pass has no other.
          if (p > 0) {
            PULSELINE_UNROLL
            for (int k = 1; k < R; ++k) {
              const T* re = twiddles + 2 * (k - 1) * runs + p;
              v[k] = v[k] * Complex<D>{hn::Set(D(), re[0]), hn::Set(D(), re[runs])};
            }
          }
          PULSELINE_UNROLL
          for (int k = 0; k < R; ++k) v[k].store(y, (R * p + k) * run + q);
        });
  }
}

template <int R, class T>
void any_pass(const FftPass& pass, const T* twiddles, Split<T> x, Split<T> y) {
  if (pass.run == 1 && R == 4) return pass_across_runs<4, 1>(pass, twiddles, x, y);
  if (pass.run == 4) return pass_across_runs<R, 4>(pass, twiddles, x, y);
  // Take the widest vectors that fit in a run.
  if (pass.run >= kLanes<FftTag<T>>) return pass_along_runs<R, FftTag<T>>(pass, twiddles, x, y);
  if (pass.run > 4) return pass_along_runs<R, hn::CappedTag<T, 4>>(pass, twiddles, x, y);
  pass_along_runs<R, hn::CappedTag<T, 1>>(pass, twiddles, x, y);
}

template <class T>
Split<T> transform(std::span<const FftPass> passes, const T* twiddles, Split<T> x, Split<T> spare) {
  constexpr std::array kPasses{&any_pass<2, T>, &any_pass<3, T>, &any_pass<4, T>, &any_pass<5, T>};
  for (const FftPass& pass : passes) {
    kPasses[pass.radix - 2](pass, twiddles, x, spare);
    twiddles += 2 * (pass.radix - 1) * pass.runs * pass.twiddle_copies();
    std::swap(x, spare);
  }
  return x;
}

template <class T>
void deinterleave(const T* pairs, Split<T> to, Index n) {
  using D = FftTag<T>;
  cover<D>(n, [&](Index i) HWY_ATTR {
    Complex<D> z{hn::Zero(D()), hn::Zero(D())};
    hn::LoadInterleaved2(D(), pairs + 2 * i, z.re, z.im);
    z.store(to, i);
  });
}

template <class T>
void interleave(Split<const T> from, T* pairs, Index n) {
  using D = FftTag<T>;
  Index i = 0;
  for (; i + kLanes<D> <= n; i += kLanes<D>) {
    const auto z = Complex<D>::load(from, i);
    hn::StoreInterleaved2(z.re, z.im, D(), pairs + 2 * i);
  }
  for (; i < n; ++i) {
    pairs[2 * i] = from.re[i];
    pairs[2 * i + 1] = from.im[i];
  }
}

template <class T>
void untangle(Split<const T> z, Split<const T> turns, T scale, Split<T> to, Index n) {
  using D = FftTag<T>;
  using C = Complex<D>;
  const auto mirror = [](C c) HWY_ATTR { return C{hn::Reverse(D(), c.re), hn::Neg(hn::Reverse(D(), c.im))}; };
  // Bins k and n - k have the same two terms, so half of the spectrum gives all of it.
  for (Index k = 0; k <= n / 2; k += kLanes<D>) {
    const Index opposite = n - k - kLanes<D> + 1;
    const C a = C::load(z, k), b = mirror(C::load(z, opposite));
    const C even = (a + b) * scale, odd = C::load(turns, k) * (a - b);
    even.plus(scale, odd).store(to, k);
    mirror(even.plus(-scale, odd)).store(to, opposite);
  }
}

template <class T>
void multiply_add(Split<const T> a, Split<const T> b, Split<T> sum, Index count) {
  using D = hn::ScalableTag<T>;
  using C = Complex<D>;
  for (Index i = 0; i < count; i += kLanes<D>)
    (C::load(sum, i) + C::load(a, i) * C::load(b, i)).store(sum, i);
}

template <class T>
SpectralKernels<T> find_spectral() {
  return {&transform<T>, &deinterleave<T>, &interleave<T>, &untangle<T>, &multiply_add<T>};
}

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "ops/kernels/dispatch.h"

namespace pl {

template <class T>
SpectralKernels<T> spectral_kernels() {
  return PULSELINE_DISPATCH(find_spectral<T>)();
}

template SpectralKernels<float> spectral_kernels();
template SpectralKernels<double> spectral_kernels();

}  // namespace pl
#endif
