#include "ops/spectra/mel_bank.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/error.h"

namespace pl {
namespace {

// Slaney's scale has 15 mels in the first 1,000 Hz, and then 27 for each factor of 6.4.
const double kSlaneyStep = std::log(6.4) / 27;

double to_mel(MelBank::Scale scale, double hz) {
  if (scale != MelBank::Scale::Slaney) return 1127 * std::log1p(hz / 700);
  return hz < 1000 ? hz * 15 / 1000 : 15 + std::log(hz / 1000) / kSlaneyStep;
}

double to_hz(MelBank::Scale scale, double mel) {
  if (scale != MelBank::Scale::Slaney) return 700 * std::expm1(mel / 1127);
  return mel < 15 ? mel * 1000 / 15 : 1000 * std::exp((mel - 15) * kSlaneyStep);
}

}  // namespace

Tensor MelBank::weights(Index size, double rate) const {
  if (low >= high || high > rate / 2) {
    throw Error(fmt::format("its bands run from {} to {} Hz, in a signal at {} Hz", low, high, rate),
                fmt::format("keep 'low' below 'high', and 'high' at most {} Hz", rate / 2));
  }
  const Index columns = size / 2 + 1;
  if (bins > columns) {
    throw Error(fmt::format("{} mel bins cannot be made from {} of the spectrum", bins, columns),
                "use fewer 'bins', or a transform of a larger 'size'");
  }
  const double first = to_mel(scale, low);
  const double spacing = (to_mel(scale, high) - first) / static_cast<double>(bins + 1);
  const auto corner = [&](Index i) { return to_hz(scale, first + spacing * static_cast<double>(i)); };
  const auto along = [&](double hz) { return scale == Scale::Kaldi ? to_mel(scale, hz) : hz; };

  Tensor matrix({bins, columns}, DType::Float64);
  for (Index bin = 0; bin < bins; ++bin) {
    const double left = along(corner(bin)), centre = along(corner(bin + 1)), right = along(corner(bin + 2));
    const double height = normalize ? 2 / (right - left) : 1;
    for (Index k = 0; k < columns; ++k) {
      const double x = along(rate * static_cast<double>(k) / static_cast<double>(size));
      const double share = std::min((x - left) / (centre - left), (right - x) / (right - centre));
      matrix.set(bin * columns + k, height * std::max(share, 0.));
    }
  }
  return matrix;
}

}  // namespace pl
