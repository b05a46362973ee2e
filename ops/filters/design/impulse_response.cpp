#include "ops/filters/design/impulse_response.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "engine/limits.h"
#include "ops/filters/design/gain_fit.h"
#include "ops/filters/design/windowed_sinc.h"

// Interpolation spreads each tap to both sides, so a response that starts at once, as a cabinet's does, gets
// a precursor: taps before time zero. Cutting those off changes the gain (a unit impulse taken from 48 to
// 96 kHz loses a quarter of it), and keeping them adds delay. So the precursor is replaced by the causal taps
// that are most like it in the passband, by least squares. `fit_gain` then mends what that leaves in the
// treble.

namespace pl {
namespace {

/// Solves T x = y by Levinson's recursion, where T is the symmetric Toeplitz matrix whose first row is `row`.
std::vector<double> solve_toeplitz(const std::vector<double>& row, const std::vector<double>& y) {
  std::vector<double> predictor{1}, x{y[0] / row[0]};
  double power = row[0];
  for (std::size_t n = 1; n < y.size(); ++n) {
    double reflection = 0, residual = y[n];
    for (std::size_t k = 0; k < n; ++k) {
      reflection -= predictor[k] * row[n - k] / power;
      residual -= x[k] * row[n - k];
    }
    predictor.push_back(0);
    x.push_back(0);
    const std::vector<double> reversed(predictor.rbegin(), predictor.rend());
    for (std::size_t k = 0; k <= n; ++k) predictor[k] += reflection * reversed[k];
    power *= 1 - reflection * reflection;
    for (std::size_t k = 0; k <= n; ++k) x[k] += residual / power * predictor[n - k];
  }
  return x;
}

/// `precursor[k]` is the tap at time -1 - k. `edge` is half the lower rate, in cycles a frame.
std::vector<double> causal_equivalent(const std::vector<double>& precursor, double edge) {
  // Each weighs the error from zero up to a frequency. The last two keep the gain above the passband from
  // growing.
  const std::pair<double, double> weights[] = {{0.4 * edge, 1}, {0.8 * edge, 0.1}, {edge, 1e-3}, {0.5, 1e-4}};
  const std::size_t size = precursor.size();
  std::vector<double> correlation(2 * size);
  for (const auto& [top, weight] : weights) {
    correlation[0] += weight * 2 * top;
    for (std::size_t lag = 1; lag < 2 * size; ++lag) {
      const double angle = std::numbers::pi * static_cast<double>(lag);
      correlation[lag] += weight * std::sin(2 * angle * top) / angle;
    }
  }
  std::vector<double> wanted(size);
  for (std::size_t t = 0; t < size; ++t) {
    for (std::size_t k = 0; k < size; ++k) wanted[t] += precursor[k] * correlation[t + 1 + k];
  }
  return solve_toeplitz(correlation, wanted);
}

}  // namespace

Tensor resample_response(const Tensor& taps, double ratio) {
  const Index count = taps.shape()[0], channels = taps.size() / count;
  // Half the lower rate, in cycles a frame of the response as it was recorded.
  const double edge = std::min(1.0, ratio) / 2;
  const KaiserSinc lowpass(0.9 * edge, 1.1 * edge, 100);
  const double reach = lowpass.reach();
  const double spread = reach * ratio, end = static_cast<double>(count) * ratio + spread;
  spend_work((end + spread) * 2 * reach * (cost::kFunction + static_cast<double>(channels)) +
             4 * spread * spread * static_cast<double>(channels));

  const auto early = static_cast<Index>(std::ceil(spread));
  const auto length = static_cast<Index>(std::ceil(end));
  Tensor both({early + length, channels}, DType::Float64);
  const std::vector<double> recorded = taps.to_vector();
  for (Index t = -early; t < length; ++t) {
    const double centre = static_cast<double>(t) / ratio;
    double* sums = both.data<double>() + (early + t) * channels;
    const auto last = std::min(count - 1, static_cast<Index>(centre + reach));
    for (auto k = static_cast<Index>(std::max(centre - reach, 0.0)); k <= last; ++k) {
      // With `ratio` times as many taps, each is that much smaller.
      const double weight = lowpass(centre - static_cast<double>(k)) / ratio;
      for (Index c = 0; c < channels; ++c) sums[c] += weight * recorded[k * channels + c];
    }
  }
  for (Index c = 0; c < channels; ++c) {
    double* origin = both.data<double>() + early * channels + c;
    const std::vector<double> wanted = both.strided({early + length}, {channels}, c).to_vector();
    const std::vector<double> replacement =
        causal_equivalent({wanted.rend() - early, wanted.rend()}, edge / ratio);
    std::vector<double> causal(wanted.begin() + early, wanted.end());
    for (Index t = 0; t < early; ++t) causal[t] += replacement[t];
    fit_gain(wanted, early, edge / ratio, causal);
    for (Index t = 0; t < early; ++t) origin[t * channels] = causal[t];
  }
  return both.sliced(0, early, early + length).copy();
}

}  // namespace pl
