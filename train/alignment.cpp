#include "train/alignment.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "ops/spectra/plain_fft.h"

namespace pl {
namespace {

using Samples = std::vector<double>;

constexpr Frames kMostFrames = 1 << 20;
constexpr Index kMostChannels = 4;
/// How long before its peak a response may begin.
constexpr Frames kLongestRise = 1024;
/// Lags this close belong to one part of a response.
constexpr Frames kNear = 16;

Index channels_of(const Tensor& signal) { return element_count(signal.shape(), 1, signal.rank()); }

/// The first few channels from frame `first` on, less their means.
std::vector<Samples> excerpt(const Tensor& signal, Frames first) {
  const Index channels = channels_of(signal);
  const Frames frames = std::clamp<Frames>(signal.shape()[0] - first, 0, kMostFrames);
  std::vector<Samples> all;
  for (Index channel = 0; frames > 0 && channel < std::min(channels, kMostChannels); ++channel) {
    Samples& samples =
        all.emplace_back(signal.strided({frames}, {channels}, first * channels + channel).to_vector());
    const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(frames);
    for (double& sample : samples) sample -= mean;
  }
  return all;
}

/// Where the signal's loudest stretch of kMostFrames begins, roughly.
Frames loudest_start(const Tensor& signal) {
  constexpr Frames kBlock = kMostFrames / 8;
  std::vector<double> energies(ceil_div(signal.shape()[0], kBlock));
  const Index block_size = kBlock * channels_of(signal);
  for (Index i = 0; i < signal.size(); ++i) energies[i / block_size] += signal.at(i) * signal.at(i);
  const Frames loudest = std::max_element(energies.begin(), energies.end()) - energies.begin();
  return std::clamp<Frames>(loudest * kBlock - kMostFrames / 2, 0,
                            std::max<Frames>(signal.shape()[0] - kMostFrames, 0));
}

/// The taps that flatten the top 60 dB of x's spectrum: its error of linear prediction, by Levinson's
/// recursion.
Samples whitening_taps(const Samples& x) {
  const Index order = std::min<Index>(32, std::ssize(x) - 1);
  Samples correlation;
  for (Index lag = 0; lag <= order; ++lag)
    correlation.push_back(std::inner_product(x.begin() + lag, x.end(), x.begin(), 0.0));
  Samples taps{1};
  for (double error = correlation[0] * (1 + 1e-6); error > 0 && std::ssize(taps) <= order;) {
    const double reflection =
        -std::inner_product(taps.rbegin(), taps.rend(), correlation.begin() + 1, 0.0) / error;
    taps.push_back(0);
    const Samples mirrored(taps.rbegin(), taps.rend());
    for (std::size_t i = 0; i < taps.size(); ++i) taps[i] += reflection * mirrored[i];
    error *= 1 - reflection * reflection;
  }
  return taps;
}

Samples filtered(const Samples& x, const Samples& taps) {
  Samples y(x.size());
  for (std::size_t k = 0; k < taps.size(); ++k) {
    for (std::size_t t = k; t < x.size(); ++t) y[t] += taps[k] * x[t - k];
  }
  return y;
}

/// Adds the square of the impulse response from x to y, by deconvolution, to `energy` at each lag.
/// Frequencies that x hardly has are played down.
void add_response(const Spectrum& x, const Spectrum& y, Samples& energy) {
  double floor = 0;
  for (const auto& bin : x) floor += 1e-3 * std::norm(bin) / static_cast<double>(x.size());
  if (floor == 0) return;
  Spectrum ratio(x.size());
  for (std::size_t k = 0; k < x.size(); ++k) ratio[k] = y[k] * std::conj(x[k]) / (std::norm(x[k]) + floor);
  const Samples response = plain_inverse_fft(ratio, std::ssize(energy));
  for (std::size_t lag = 0; lag < energy.size(); ++lag) energy[lag] += response[lag] * response[lag];
}

/// `blur` is the `energy` that a bare wire would have: a signal that lacks some frequencies smears a response
/// both ways. Negative lags wrap round to the end of each.
std::optional<Onset> onset_in(const Samples& energy, const Samples& blur, Frames rise) {
  const Index size = std::ssize(energy);
  const Index peak = std::max_element(energy.begin(), energy.end()) - energy.begin();
  const auto before_peak = [&](Frames lead) { return energy[((peak - lead) % size + size) % size]; };

  double noise = 0, around_peak = 0;
  for (Frames lead = rise + 1; lead <= 4 * rise; ++lead) noise = std::max(noise, before_peak(lead));
  if (rise < kNear / 2 || !(energy[peak] > 6 * noise)) return std::nullopt;
  for (Frames lead = -2 * kNear; lead <= 2 * kNear; ++lead) around_peak += before_peak(lead);

  Frames onset = 0;
  for (Frames lead = 1; lead <= rise; ++lead) {
    const double smear = *std::max_element(blur.begin() + lead, blur.begin() + rise + 1) / blur[0];
    // A faint lag that stands alone is more likely a note's period than a part of the response.
    const double least = energy[peak] * (lead - onset <= kNear ? 1e-5 : 0.03);
    if (before_peak(lead) > std::max({2.5 * noise, 4 * smear * around_peak, least})) onset = lead;
  }
  const Frames lag = peak < size / 2 ? peak : peak - size;
  return Onset{lag - onset, lag};
}

}  // namespace

std::optional<Onset> find_onset(const Tensor& cause, const Tensor& response) {
  if (cause.size() == 0 || response.size() == 0) return std::nullopt;
  const Frames frames = std::min(std::max(cause.shape()[0], response.shape()[0]), kMostFrames);
  const auto size = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(2 * frames)));
  const Frames first = loudest_start(cause);
  const std::vector<Samples> causes = excerpt(cause, first), responses = excerpt(response, first);
  // Whitening both signals alike sharpens the response, unless the frequencies that it lifts are all
  // distortion.
  for (const bool whitens : {true, false}) {
    Samples energy(size), blur(size);
    for (const Samples& channel : causes) {
      const Samples taps = whitens ? whitening_taps(channel) : Samples{1};
      const auto spectrum_of = [&](const Samples& x) { return plain_fft(filtered(x, taps), size); };
      const Spectrum x = spectrum_of(channel);
      add_response(x, x, blur);
      for (const Samples& y : responses) add_response(x, spectrum_of(y), energy);
    }
    if (const auto onset = onset_in(energy, blur, std::min(kLongestRise, frames / 8)))
      return Onset{onset->lag, onset->peak, whitens};
  }
  return std::nullopt;
}

}  // namespace pl
