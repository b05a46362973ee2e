#include "ops/spectra/plain_fft.h"

#include <bit>
#include <unsupported/Eigen/FFT>

namespace pl {
namespace {

/// It keeps the tables of each size that it has seen.
Eigen::FFT<double>& engine() {
  thread_local Eigen::FFT<double> fft({}, Eigen::FFT<double>::HalfSpectrum);
  return fft;
}

}  // namespace

Spectrum plain_fft(std::vector<double> samples, Index size) {
  samples.resize(size);
  if (size == 1) return {samples[0]};
  Spectrum spectrum(size / 2 + 1);
  engine().fwd(spectrum.data(), samples.data(), size);
  return spectrum;
}

std::vector<double> plain_inverse_fft(const Spectrum& spectrum, Index size) {
  if (size == 1) return {spectrum[0].real()};
  std::vector<double> samples(size);
  engine().inv(samples.data(), spectrum.data(), size);
  return samples;
}

std::vector<double> plain_convolution(const std::vector<double>& signal, const std::vector<double>& taps) {
  const auto size = static_cast<Index>(std::bit_ceil(signal.size() + taps.size()));
  Spectrum product = plain_fft(signal, size);
  const Spectrum filter = plain_fft(taps, size);
  for (std::size_t k = 0; k < product.size(); ++k) product[k] *= filter[k];
  std::vector<double> result = plain_inverse_fft(product, size);
  result.resize(signal.size());
  // Tables as long as the clip are not worth keeping.
  engine().impl().clear();
  return result;
}

}  // namespace pl
