#include "api/training/alignment.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "ops/plain_fft.h"

namespace pl {
namespace {

constexpr Frames kMostFrames = 1 << 20;
constexpr Index kMostChannels = 4;
/// How long before its peak a response may begin.
constexpr Frames kLongestRise = 1024;

Index channels_of(const Tensor& signal) { return element_count(signal.shape(), 1, signal.rank()); }

/// The spectra of the first few channels from frame `first` on, less their means.
std::vector<Spectrum> spectra_of(const Tensor& signal, Frames first, Index size) {
  const Index channels = channels_of(signal);
  const Frames frames = std::clamp<Frames>(signal.shape()[0] - first, 0, kMostFrames);
  std::vector<Spectrum> spectra;
  for (Index channel = 0; frames > 0 && channel < std::min(channels, kMostChannels); ++channel) {
    std::vector<double> samples =
        signal.strided({frames}, {channels}, first * channels + channel).to_vector();
    const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(frames);
    for (double& sample : samples) sample -= mean;
    spectra.push_back(plain_fft(std::move(samples), size));
  }
  return spectra;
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

/// Adds the square of the impulse response from x to y, by deconvolution, to `energy` at each lag.
/// Frequencies that x hardly has are played down.
void add_response(const Spectrum& x, const Spectrum& y, std::vector<double>& energy) {
  double floor = 0;
  for (const auto& bin : x) floor += 1e-3 * std::norm(bin) / static_cast<double>(x.size());
  if (floor == 0) return;
  Spectrum ratio(x.size());
  for (std::size_t k = 0; k < x.size(); ++k) ratio[k] = y[k] * std::conj(x[k]) / (std::norm(x[k]) + floor);
  const std::vector<double> response = plain_inverse_fft(ratio, std::ssize(energy));
  for (std::size_t lag = 0; lag < energy.size(); ++lag) energy[lag] += response[lag] * response[lag];
}

}  // namespace

std::optional<Frames> find_onset(const Tensor& cause, const Tensor& response) {
  if (cause.size() == 0 || response.size() == 0) return std::nullopt;
  const Frames frames = std::min(std::max(cause.shape()[0], response.shape()[0]), kMostFrames);
  const auto size = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(2 * frames)));
  const Frames first = loudest_start(cause);
  const std::vector<Spectrum> responses = spectra_of(response, first, size);
  // `blur` is what a bare wire would measure as. A signal that lacks some frequencies smears a response both
  // ways.
  std::vector<double> energy(size), blur(size);
  for (const Spectrum& x : spectra_of(cause, first, size)) {
    add_response(x, x, blur);
    for (const Spectrum& y : responses) add_response(x, y, energy);
  }
  const Index peak = std::max_element(energy.begin(), energy.end()) - energy.begin();
  const auto before_peak = [&](Frames lead) { return energy[(peak - lead + size) % size]; };

  const Frames rise = std::min(kLongestRise, frames / 8);
  double noise = 0;
  for (Frames lead = rise + 1; lead <= 4 * rise; ++lead) noise = std::max(noise, before_peak(lead));
  if (!(energy[peak] > 6 * noise)) return std::nullopt;

  Frames lead = rise;
  for (double smear = 0; lead > 0; --lead) {
    smear = std::max(smear, blur[lead] / blur[0]);
    if (before_peak(lead) > std::max(2.5 * noise, energy[peak] * std::max(4 * smear, 1e-5))) break;
  }
  return (peak < size / 2 ? peak : peak - size) - lead;
}

}  // namespace pl
