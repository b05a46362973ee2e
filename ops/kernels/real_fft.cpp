#include "ops/kernels/real_fft.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace pl {
namespace {

double fraction(Index part, Index whole) { return static_cast<double>(part) / static_cast<double>(whole); }

Index complex_points(Index size) {
  Index rough = size;
  for (const Index factor : {2, 3, 5}) {
    while (rough % factor == 0) rough /= factor;
  }
  if (rough == 1) return size % 2 == 0 && size >= 4 * kWholeVectors ? size / 2 : size;
  // Only half the bins go in or come out, so this much keeps the convolution from wrapping round.
  return std::max<Index>(kWholeVectors, std::bit_ceil(static_cast<std::uint64_t>(size + size / 2)));
}

template <class T>
void multiply(Split<T> x, Split<const T> by, Index count) {
  for (Index i = 0; i < count; ++i) {
    const T re = x.re[i] * by.re[i] - x.im[i] * by.im[i];
    x.im[i] = x.re[i] * by.im[i] + x.im[i] * by.re[i];
    x.re[i] = re;
  }
}

template <class T>
void clear(Split<T> x, Index begin, Index end) {
  std::fill(x.re + begin, x.re + end, T{0});
  std::fill(x.im + begin, x.im + end, T{0});
}

}  // namespace

template <class T>
void RealFft<T>::Table::add_turn(double fraction) {
  re.push_back(static_cast<T>(std::cos(2 * std::numbers::pi * fraction)));
  im.push_back(static_cast<T>(std::sin(2 * std::numbers::pi * fraction)));
}

template <class T>
RealFft<T>::RealFft(Index size) : size_(size), points_(complex_points(size)) {
  prepare_passes();
  if (points_ > size) prepare_chirp();
  if (!is_halved()) return;
  for (Index k = 0; k < points_ / 2 + kWholeVectors; ++k) {
    forward_turns_.add_turn(-fraction(k, size) - 0.25);
    inverse_turns_.add_turn(fraction(k, size) + 0.25);
  }
}

template <class T>
void RealFft<T>::prepare_passes() {
  Index run = 1;
  for (const Index radix : {4, 5, 3, 2}) {
    for (; points_ / run % radix == 0; run *= radix) passes_.push_back({radix, run, points_ / run / radix});
  }
  twiddles_.reserve(4 * points_ + kTransformSlack);
  for (const FftPass& pass : passes_) {
    for (Index k = 1; k < pass.radix; ++k) {
      Table row;
      for (Index i = 0; i < pass.runs * pass.twiddle_copies(); ++i)
        row.add_turn(-fraction(k * (i / pass.twiddle_copies()), pass.radix * pass.runs));
      twiddles_.insert(twiddles_.end(), row.re.begin(), row.re.end());
      twiddles_.insert(twiddles_.end(), row.im.begin(), row.im.end());
    }
  }
  twiddles_.resize(twiddles_.size() + kTransformSlack);
}

// jk = (j^2 + k^2 - (k - j)^2) / 2, so the DFT is a chirp, a convolution with its conjugate, and a chirp.
template <class T>
void RealFft<T>::prepare_chirp() {
  for (Index j = 0; j < size_; ++j) chirp_.add_turn(-fraction(j * j % (2 * size_), 2 * size_));
  std::vector<T> work(work_size());
  const Split<T> filter = buffer(work.data(), 0);
  for (Index lag = 1 - size_; lag < bins(); ++lag) {
    filter.re[(lag + points_) % points_] = chirp_.re[std::abs(lag)] / static_cast<T>(points_);
    filter.im[(lag + points_) % points_] = -chirp_.im[std::abs(lag)] / static_cast<T>(points_);
  }
  const Split<T> result = transform(filter, buffer(work.data(), 1));
  chirp_filter_ = {{result.re, result.re + points_}, {result.im, result.im + points_}};
  // The inverse needs the opposite lags, and reversing a signal reverses its spectrum.
  reversed_filter_ = chirp_filter_;
  std::reverse(reversed_filter_.re.begin() + 1, reversed_filter_.re.end());
  std::reverse(reversed_filter_.im.begin() + 1, reversed_filter_.im.end());
}

template <class T>
Split<T> RealFft<T>::buffer(T* work, Index which) const noexcept {
  const Index part = work_size() / 4;
  return {work + 2 * which * part, work + (2 * which + 1) * part};
}

template <class T>
Split<T> RealFft<T>::transform_whole(T* work, Index count, Index wanted, const Table& filter) const noexcept {
  const Split<T> x = buffer(work, 0);
  clear(x, count, points_);
  if (points_ == size_) return transform(x, buffer(work, 1));
  multiply(x, chirp_.split(), count);
  const Split<T> spectrum = transform(x, buffer(work, 1));
  const Split<T> product = buffer(work, spectrum.re == x.re ? 1 : 0);
  clear(product, 0, points_);
  kernels_.multiply_add(spectrum, filter.split(), product, points_);
  const Split<T> result = transform(product.swapped(), spectrum.swapped()).swapped();
  multiply(result, chirp_.split(), wanted);
  return result;
}

template <class T>
void RealFft<T>::forward(const T* samples, T* spectrum, T* work) const noexcept {
  const Split<T> x = buffer(work, 0), to = parts(spectrum);
  if (is_halved()) {
    kernels_.deinterleave(samples, x, points_);
    const Split<T> z = transform(x, buffer(work, 1));
    z.re[points_] = z.re[0];
    z.im[points_] = z.im[0];
    kernels_.untangle(z, forward_turns_.split(), 0.5, to, points_);
  } else {
    std::copy_n(samples, size_, x.re);
    std::fill_n(x.im, size_, T{0});
    const Split<T> result = transform_whole(work, size_, bins(), chirp_filter_);
    std::copy_n(result.re, bins(), to.re);
    std::copy_n(result.im, bins(), to.im);
  }
  to.im[0] = 0;
  if (size_ % 2 == 0) to.im[size_ / 2] = 0;
}

template <class T>
void RealFft<T>::inverse(const T* spectrum, T* samples, T* work) const noexcept {
  const Split<const T> from = parts(spectrum);
  const Split<T> x = buffer(work, 0);
  if (is_halved()) {
    kernels_.untangle(from, inverse_turns_.split(), 1, x, points_);
    x.re[0] = from.re[0] + from.re[points_];
    x.im[0] = from.re[0] - from.re[points_];
    const Split<T> z = transform(x.swapped(), buffer(work, 1).swapped());
    kernels_.interleave(z.swapped(), samples, points_);
    return;
  }
  // Each bin but the real ones stands for its mirror image too.
  for (Index k = 0; k < bins(); ++k) {
    const bool is_real = k == 0 || 2 * k == size_;
    x.re[k] = is_real ? from.re[k] : 2 * from.re[k];
    x.im[k] = is_real ? 0 : -2 * from.im[k];
  }
  std::copy_n(transform_whole(work, bins(), size_, reversed_filter_).re, size_, samples);
}

template class RealFft<float>;
template class RealFft<double>;

}  // namespace pl
