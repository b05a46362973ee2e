#include "ops/filters/design/windowed_sinc.h"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <numbers>

#include "engine/error.h"
#include "engine/limits.h"

namespace pl {
namespace {

using std::numbers::pi;

const std::map<std::string_view, WindowFunction>& windows() {
  static const std::map<std::string_view, WindowFunction> all{
      {"blackman", [](double x) { return 0.42 - 0.5 * std::cos(2 * pi * x) + 0.08 * std::cos(4 * pi * x); }},
      {"flattop",
       [](double x) {
         return 0.21557895 - 0.41663158 * std::cos(2 * pi * x) + 0.277263158 * std::cos(4 * pi * x) -
                0.083578947 * std::cos(6 * pi * x) + 0.006947368 * std::cos(8 * pi * x);
       }},
      {"hamming", [](double x) { return 0.54 - 0.46 * std::cos(2 * pi * x); }},
      {"hann", [](double x) { return 0.5 - 0.5 * std::cos(2 * pi * x); }},
      {"rectangular", [](double /*x*/) { return 1.0; }},
      {"sqrt_hann", [](double x) { return std::sin(pi * x); }},
  };
  return all;
}

/// The response of the ideal low-pass filter.
double ideal_lowpass(double cutoff, double offset) {
  return offset == 0 ? 2 * cutoff : std::sin(2 * pi * cutoff * offset) / (pi * offset);
}

/// The modified Bessel function of order zero, which not every standard library has.
double bessel_i0(double x) {
  double sum = 1;
  for (double k = 1, term = 1; term > 1e-17 * sum; ++k) {
    term *= x * x / (4 * k * k);
    sum += term;
  }
  return sum;
}

}  // namespace

std::vector<std::string> window_names() {
  std::vector<std::string> names;
  for (const auto& window : windows()) names.emplace_back(window.first);
  return names;
}

WindowFunction window_named(std::string_view name) { return windows().at(name); }

std::vector<double> windowed_sinc(const FilterBand& band, Index size, WindowFunction window) {
  using enum FilterBand::Type;
  constexpr Index kMostTaps = 1 << 24;
  if (size > kMostTaps) {
    throw Error(fmt::format("'size' is {}", size), fmt::format("use at most {} taps", kMostTaps));
  }
  const bool passes_top = band.type == Highpass || band.type == Bandstop;
  if (passes_top && size % 2 == 0) {
    throw Error(fmt::format("an even count of taps, {}, cannot pass half the rate", size),
                "use an odd 'size'");
  }
  const double reference = band.type == Highpass   ? 0.5
                           : band.type == Bandpass ? (band.low + band.high) / 2
                                                   : 0;
  const auto span = static_cast<double>(size - 1);
  spend_work(static_cast<double>(size) * cost::kFunction);
  std::vector<double> taps;
  double gain = 0;
  for (Index k = 0; k < size; ++k) {
    const double offset = static_cast<double>(k) - span / 2;
    double tap =
        ideal_lowpass(band.high, offset) - (band.has_two_edges() ? ideal_lowpass(band.low, offset) : 0);
    if (passes_top) tap = (offset == 0 ? 1 : 0) - tap;
    taps.push_back(size == 1 ? tap : tap * window(static_cast<double>(k) / span));
    gain += taps.back() * std::cos(2 * pi * reference * offset);
  }
  if (gain == 0)
    throw Error(fmt::format("its window leaves nothing of {} taps", size), "use a larger 'size'");
  for (double& tap : taps) tap /= gain;
  return taps;
}

std::vector<double> periodic_window(WindowFunction window, Index size) {
  spend_work(static_cast<double>(size) * cost::kFunction);
  std::vector<double> weights;
  for (Index i = 0; i < size; ++i)
    weights.push_back(size == 1 ? 1 : window(static_cast<double>(i) / static_cast<double>(size)));
  return weights;
}

std::vector<double> hilbert_taps(Index size) {
  constexpr double kBeta = 8.5;
  spend_work(static_cast<double>(size) * 4 * cost::kFunction);
  const Index half = size / 2;
  const double peak = bessel_i0(kBeta);
  std::vector<double> taps(size);
  for (Index k = 1; k <= half; k += 2) {
    const double x = static_cast<double>(k) / static_cast<double>(half + 1);
    taps[half + k] = 2 / (pi * static_cast<double>(k)) * bessel_i0(kBeta * std::sqrt(1 - x * x)) / peak;
    taps[half - k] = -taps[half + k];
  }
  return taps;
}

KaiserSinc::KaiserSinc(double pass_edge, double stop_edge, double attenuation)
    : cutoff_((pass_edge + stop_edge) / 2),
      reach_((attenuation - 7.95) / (2.285 * 4 * pi * (stop_edge - pass_edge))),
      beta_(0.1102 * (attenuation - 8.7)),
      peak_(bessel_i0(beta_)) {}

double KaiserSinc::operator()(double offset) const {
  const double x = offset / reach_;
  if (std::abs(x) >= 1) return 0;
  return ideal_lowpass(cutoff_, offset) * bessel_i0(beta_ * std::sqrt(1 - x * x)) / peak_;
}

}  // namespace pl
