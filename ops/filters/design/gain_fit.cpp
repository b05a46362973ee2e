#include "ops/filters/design/gain_fit.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "engine/limits.h"

// No causal filter has both the gain and the phase of a delay of half a frame, all the way up to half the
// rate. The ear hears the gain there and not the phase, so this gives up the phase in the treble. That
// problem is not linear, and is solved by Gauss-Newton steps on a grid of frequencies.

namespace pl {
namespace {

using Gain = std::complex<double>;

struct GainBin {
  /// What a delay of one frame multiplies by.
  Gain turn;
  /// As a share of `edge`.
  double position = 0;
  Gain wanted;
  Gain found;
};

/// The sum of taps[t] * turn^t.
Gain gain_of(std::span<const double> taps, Gain turn) {
  Gain sum;
  for (auto tap = taps.rbegin(); tap != taps.rend(); ++tap) sum = sum * turn + *tap;
  return sum;
}

/// Adds the real part of factor * turn^t to each sums[t].
void add_wave(Gain factor, Gain turn, std::vector<double>& sums) {
  for (double& sum : sums) {
    sum += factor.real();
    factor *= turn;
  }
}

/// The taps from time `first` on, faded out by time `end`. A few taps cannot follow the fine detail that a
/// long tail gives the gain.
std::vector<double> faded_head(std::span<const double> taps, Index first, Index end) {
  std::vector<double> head(taps.begin(), taps.begin() + std::min<Index>(std::ssize(taps), end - first));
  for (Index t = end / 2; t < std::ssize(head) + first; ++t)
    head[t - first] *=
        std::pow(std::sin(std::numbers::pi * static_cast<double>(t) / static_cast<double>(end)), 2);
  return head;
}

/// Solves A x = y by elimination, where A[s][t] = by_lag[|s - t|] + by_sum[s + t] is positive definite.
std::vector<double> solve_toeplitz_plus_hankel(const std::vector<double>& by_lag,
                                               const std::vector<double>& by_sum, std::vector<double> y) {
  const std::size_t size = y.size();
  std::vector<std::vector<double>> upper(size, std::vector<double>(size));
  for (std::size_t s = 0; s < size; ++s) {
    for (std::size_t t = s; t < size; ++t) upper[s][t] = by_lag[t - s] + by_sum[s + t];
  }
  for (std::size_t pivot = 0; pivot < size; ++pivot) {
    for (std::size_t s = pivot + 1; s < size; ++s) {
      const double factor = upper[pivot][s] / upper[pivot][pivot];
      for (std::size_t t = s; t < size; ++t) upper[s][t] -= factor * upper[pivot][t];
      y[s] -= factor * y[pivot];
    }
  }
  for (std::size_t s = size; s-- > 0;) {
    for (std::size_t t = s + 1; t < size; ++t) y[s] -= upper[s][t] * y[t];
    y[s] /= upper[s][s];
  }
  return y;
}

constexpr double kPhaseBand = 0.4, kGainBand = 0.91;

/// The change in each of the first `size` taps. Above the band, a gain counts only where it passes `ceiling`.
std::vector<double> gauss_newton_step(std::span<const GainBin> bins, Index size, double ceiling) {
  constexpr double kTreblePhaseWeight = 3e-5, kCeilingWeight = 3e-3;
  std::vector<double> by_lag(size), by_sum(2 * size), slopes(size);
  for (const GainBin& bin : bins) {
    const double gain = std::abs(bin.found);
    const bool is_in_band = bin.position < kGainBand;
    const double of_both = bin.position < kPhaseBand ? 1 : kTreblePhaseWeight;
    const double of_gain = is_in_band ? 1 : gain > ceiling ? kCeilingWeight : 0;
    const double shortfall = (is_in_band ? std::abs(bin.wanted) : ceiling) - gain;
    // Tap t changes the gain by the real part of unturn * turn^t.
    const Gain unturn = gain > 0 ? std::conj(bin.found) / gain : 1;
    add_wave(of_both + of_gain / 2, bin.turn, by_lag);
    add_wave(of_gain / 2 * unturn * unturn, bin.turn, by_sum);
    add_wave(of_gain * shortfall * unturn + of_both * std::conj(bin.wanted - bin.found), bin.turn, slopes);
  }
  return solve_toeplitz_plus_hankel(by_lag, by_sum, slopes);
}

}  // namespace

void fit_gain(std::span<const double> wanted, Index early, double edge, std::span<double> causal) {
  constexpr Index kMostSteps = 30;
  constexpr double kDamping = 0.5, kNearEnough = 1e-3, kHeadroom = 1.2;
  const Index head_end = 8 * early;
  const auto size = static_cast<double>(early), count = 16 * size;
  spend_work(count * 20 * size * 4);
  const std::vector<double> wanted_head = faded_head(wanted, -early, head_end);
  const std::vector<double> causal_head = faded_head(causal, 0, head_end);
  std::vector<GainBin> bins;
  double peak = 0;
  for (Index i = 0; i < 16 * early; ++i) {
    const double frequency = (static_cast<double>(i) + 0.5) / (2 * count),
                 angle = 2 * std::numbers::pi * frequency;
    const Gain turn = std::polar(1.0, -angle);
    bins.push_back({turn, frequency / edge, gain_of(wanted_head, turn) * std::polar(1.0, angle * size),
                    gain_of(causal_head, turn)});
    peak = std::max(peak, std::abs(bins.back().wanted));
  }
  const auto is_off = [&](const GainBin& bin) {
    return bin.position < kGainBand &&
           std::abs(std::abs(bin.found) - std::abs(bin.wanted)) > kNearEnough * peak;
  };
  for (Index i = 0; i < kMostSteps && std::any_of(bins.begin(), bins.end(), is_off); ++i) {
    spend_work(count * 5 * size * 4 + size * size * size / 6 * cost::kMultiplyAdd);
    std::vector<double> step = gauss_newton_step(bins, early, kHeadroom * peak);
    for (Index t = 0; t < early; ++t) {
      step[t] *= kDamping;
      causal[t] += step[t];
    }
    for (GainBin& bin : bins) bin.found += gain_of(step, bin.turn);
  }
}

}  // namespace pl
