#pragma once

#include <span>

#include "engine/shape.h"

namespace pl {

/// Complex numbers with their two parts in separate arrays, so that no product needs a shuffle.
template <class T>
struct Split {
  T* re;
  T* im;

  /// Transforming swapped parts, and swapping those of the result, gives the inverse transform.
  Split swapped() const { return {im, re}; }
  operator Split<const T>() const { return {re, im}; }  // NOLINT(google-explicit-constructor)
};

/// A count of elements that is a whole number of vectors on every target.
constexpr Index kWholeVectors = 16;

/// The elements past its end that a transform may read and write in each array.
constexpr Index kTransformSlack = 4 * kWholeVectors;

/// One pass of a complex transform of radix x run x runs points. Passes of radix 4 come first.
struct FftPass {
  Index radix;
  /// The product of the earlier passes' radices, and that of the later ones'.
  Index run;
  Index runs;

  /// How often each twiddle stands in the table: a vector may hold several runs of 4.
  Index twiddle_copies() const { return run == 4 ? 4 : 1; }
};

/// The loops inside FFTs.
template <class T>
struct SpectralKernels {
  /// The DFT of `x`. Overwrites both `x` and `spare`, and returns the one with the result. For each pass and
  /// each k from 1 to radix - 1, `twiddles` has the real and then the imaginary parts of
  /// exp(-2 pi i k p / (radix x runs)) over p < runs.
  Split<T> (*transform)(std::span<const FftPass> passes, const T* twiddles, Split<T> x, Split<T> spare);

  /// Takes 2n real samples as n complex ones, for n >= kWholeVectors; and back, for any n.
  void (*deinterleave)(const T* pairs, Split<T> to, Index n);
  void (*interleave)(Split<const T> from, T* pairs, Index n);

  /// to[k] = scale * (a + b + turns[k] * (a - b)) for k <= n, where a = z[k] and b = conj(z[n - k]). This
  /// turns the spectrum of such complex samples into that of the real ones, or back. It needs
  /// n >= 2 * kWholeVectors.
  void (*untangle)(Split<const T> z, Split<const T> turns, T scale, Split<T> to, Index n);

  /// sum += a * b, over a count of whole vectors.
  void (*multiply_add)(Split<const T> a, Split<const T> b, Split<T> sum, Index count);
};

template <class T>
SpectralKernels<T> spectral_kernels();

}  // namespace pl
