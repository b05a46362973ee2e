// The FFT is Stockham's, in radix 4: each pass goes from one buffer to the other, and none reverses bits.

#include "ops/kernels/spectral.h"

#include <array>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/spectral.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

/// A quarter of the least transform fills one of these.
template <class T>
using FftTag = hn::CappedTag<T, kLeastTransform / 4>;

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
};

/// The DFT of the four vectors that lie `quarter` apart from element `i`.
template <class D, class T>
HWY_INLINE std::array<Complex<D>, 4> butterfly(Split<T> x, Index i, Index quarter) {
  using C = Complex<D>;
  const C a = C::load(x, i), b = C::load(x, i + quarter);
  const C c = C::load(x, i + 2 * quarter), d = C::load(x, i + 3 * quarter);
  const C turned{hn::Sub(b.im, d.im), hn::Sub(d.re, b.re)};  // -i (b - d)
  return {(a + c) + (b + d), (a - c) + turned, (a + c) - (b + d), (a - c) - turned};
}

/// In the first pass each lane has its own twiddles, and a butterfly's four results are neighbours.
template <class T>
void first_pass(Index n, const T* twiddles, Split<T> x, Split<T> y) {
  using D = FftTag<T>;
  const Index quarter = n / 4;
  for (Index p = 0; p < quarter; p += kLanes<D>) {
    auto v = butterfly<D>(x, p, quarter);
    PULSELINE_UNROLL
    for (int k = 1; k < 4; ++k) {
      v[k] = v[k] * Complex<D>::load({twiddles, twiddles + quarter}, 2 * (k - 1) * quarter + p);
    }
    hn::StoreInterleaved4(v[0].re, v[1].re, v[2].re, v[3].re, D(), y.re + 4 * p);
    hn::StoreInterleaved4(v[0].im, v[1].im, v[2].im, v[3].im, D(), y.im + 4 * p);
  }
}

/// In a later one, `run` neighbours share their twiddles.
template <class D, class T>
void later_pass(Index n, Index run, const T* twiddles, Split<T> x, Split<T> y) {
  const Index runs = n / 4 / run;
  for (Index p = 0; p < runs; ++p) {
    const auto twiddle = [&](Index k) HWY_ATTR {
      const T* re = twiddles + 2 * (k - 1) * runs + p;
      return Complex<D>{hn::Set(D(), re[0]), hn::Set(D(), re[runs])};
    };
    const Complex<D> w1 = twiddle(1), w2 = twiddle(2), w3 = twiddle(3);
    for (Index q = 0; q < run; q += kLanes<D>) {
      const auto v = butterfly<D>(x, p * run + q, n / 4);
      const Index at = 4 * p * run + q;
      v[0].store(y, at);
      (v[1] * w1).store(y, at + run);
      (v[2] * w2).store(y, at + 2 * run);
      (v[3] * w3).store(y, at + 3 * run);
    }
  }
}

template <class T>
Split<T> transform(Index n, const T* twiddles, Split<T> x, Split<T> spare) {
  using D = FftTag<T>;
  Index run = 1;
  for (; 4 * run <= n; twiddles += 6 * (n / 4 / run), run *= 4, std::swap(x, spare)) {
    if (run == 1) {
      first_pass(n, twiddles, x, spare);
    } else if (run == 4) {
      later_pass<hn::CappedTag<T, 4>>(n, run, twiddles, x, spare);
    } else {
      later_pass<D>(n, run, twiddles, x, spare);
    }
  }
  if (run == n) return x;
  // An odd power of two leaves one pass of radix 2.
  for (Index q = 0; q < run; q += kLanes<D>) {
    const auto a = Complex<D>::load(x, q), b = Complex<D>::load(x, q + run);
    (a + b).store(x, q);
    (a - b).store(x, q + run);
  }
  return x;
}

template <class T>
void deinterleave(const T* pairs, Split<T> to, Index n) {
  using D = FftTag<T>;
  for (Index i = 0; i < n; i += kLanes<D>) {
    Complex<D> z{hn::Zero(D()), hn::Zero(D())};
    hn::LoadInterleaved2(D(), pairs + 2 * i, z.re, z.im);
    z.store(to, i);
  }
}

template <class T>
void interleave(Split<const T> from, T* pairs, Index n) {
  using D = FftTag<T>;
  for (Index i = 0; i < n; i += kLanes<D>) {
    const auto z = Complex<D>::load(from, i);
    hn::StoreInterleaved2(z.re, z.im, D(), pairs + 2 * i);
  }
}

template <class T>
void untangle(Split<const T> z, Split<const T> turns, T scale, Split<T> to, Index n) {
  using D = FftTag<T>;
  using C = Complex<D>;
  const auto factor = hn::Set(D(), scale);
  for (Index k = 0; k < n; k += kLanes<D>) {
    const C a = C::load(z, k), mirrored = C::load(z, n - k - kLanes<D> + 1);
    const C b{hn::Reverse(D(), mirrored.re), hn::Neg(hn::Reverse(D(), mirrored.im))};
    const C sum = a + b + C::load(turns, k) * (a - b);
    C{hn::Mul(sum.re, factor), hn::Mul(sum.im, factor)}.store(to, k);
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
T dot(const T* a, const T* b, Index count) {
  using D = hn::ScalableTag<T>;
  const D d;
  auto sum = hn::Zero(d), other = hn::Zero(d);
  Index i = 0;
  for (; i + 2 * kLanes<D> <= count; i += 2 * kLanes<D>) {
    sum = hn::MulAdd(hn::LoadU(d, a + i), hn::LoadU(d, b + i), sum);
    other = hn::MulAdd(hn::LoadU(d, a + i + kLanes<D>), hn::LoadU(d, b + i + kLanes<D>), other);
  }
  for (; i < count; i += kLanes<D>) {
    const auto product = hn::Mul(hn::LoadU(d, a + i), hn::LoadU(d, b + i));
    sum = hn::Add(sum, hn::IfThenElseZero(hn::FirstN(d, count - i), product));
  }
  return hn::GetLane(hn::SumOfLanes(d, hn::Add(sum, other)));
}

template <class T>
SpectralKernels<T> find_spectral() {
  return {&transform<T>, &deinterleave<T>, &interleave<T>, &untangle<T>, &multiply_add<T>, &dot<T>};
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
