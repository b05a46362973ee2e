#pragma once

#include <complex>
#include <vector>

#include "engine/shape.h"

// Eigen's FFT in float64, for whole clips. It shares no code with the FFT that streams use.

namespace pl {

using Spectrum = std::vector<std::complex<double>>;

/// The size / 2 + 1 bins of `samples`, padded with zeros to `size`.
Spectrum plain_fft(std::vector<double> samples, Index size);
std::vector<double> plain_inverse_fft(const Spectrum& spectrum, Index size);

/// The first signal.size() values of the convolution.
std::vector<double> plain_convolution(const std::vector<double>& signal, const std::vector<double>& taps);

}  // namespace pl
