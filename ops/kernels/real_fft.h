#pragma once

#include <vector>

#include "engine/counted_vector.h"
#include "ops/kernels/spectral.h"

namespace pl {

/// The DFT of real samples, of any size. It is immutable and works in the caller's memory, so threads can
/// share one. An even size whose factors are 2, 3 and 5 runs as a complex transform of half the size, and an
/// odd or small one as a complex transform of the whole. Any other size runs as a convolution with a chirp
/// (Bluestein's algorithm), which costs several times as much.
template <class T>
class RealFft {
 public:
  explicit RealFft(Index size);

  Index size() const { return size_; }
  Index bins() const { return size_ / 2 + 1; }
  /// A spectrum is its real parts and then its imaginary ones, each padded to whole vectors.
  Index padded_bins() const { return round_up(bins(), kWholeVectors); }
  Index spectrum_size() const { return 2 * padded_bins(); }
  template <class Element>
  Split<Element> parts(Element* spectrum) const {
    return {spectrum, spectrum + padded_bins()};
  }
  /// The elements of scratch memory that a transform needs.
  Index work_size() const { return 4 * (round_up(points_, kWholeVectors) + kTransformSlack); }

  void forward(const T* samples, T* spectrum, T* work) const noexcept;
  /// Gives `size` times the samples. The bins at zero and at half the rate are taken as real.
  void inverse(const T* spectrum, T* samples, T* work) const noexcept;
  /// Writes a spectrum as [bins, 2].
  void interleave(const T* spectrum, T* pairs) const noexcept {
    kernels_.interleave(parts(spectrum), pairs, bins());
  }
  /// sum += a * b, bin by bin.
  void multiply_add(const T* a, const T* b, T* sum) const noexcept {
    kernels_.multiply_add(parts(a), parts(b), parts(sum), padded_bins());
  }

 private:
  struct Table {
    CountedVector<T> re;
    CountedVector<T> im;

    void add_turn(double fraction);
    Split<const T> split() const { return {re.data(), im.data()}; }
  };

  bool is_halved() const { return 2 * points_ == size_; }
  /// One of the two complex buffers in `work`.
  Split<T> buffer(T* work, Index which) const noexcept;
  Split<T> transform(Split<T> x, Split<T> spare) const noexcept {
    return kernels_.transform(passes_, twiddles_.data(), x, spare);
  }
  void prepare_passes();
  void prepare_chirp();
  /// The DFT, of the whole size, of the first `count` elements of buffer 0. Only the first `wanted` of the
  /// result are right.
  Split<T> transform_whole(T* work, Index count, Index wanted, const Table& filter) const noexcept;

  SpectralKernels<T> kernels_ = spectral_kernels<T>();
  Index size_;
  /// The size of the complex transforms.
  Index points_;
  std::vector<FftPass> passes_;
  CountedVector<T> twiddles_;
  Table forward_turns_;
  Table inverse_turns_;
  Table chirp_;
  Table chirp_filter_;
  Table reversed_filter_;
};

}  // namespace pl
