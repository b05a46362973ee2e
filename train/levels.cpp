#include "train/levels.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pl {

double SignalLevels::variance() const {
  return std::inner_product(deviations.begin(), deviations.end(), deviations.begin(), 0.0) /
         static_cast<double>(deviations.size());
}

double SignalLevels::offset() const {
  double largest = 0;
  for (std::size_t c = 0; c < means.size(); ++c) {
    if (deviations[c] > 0) largest = std::max(largest, std::abs(means[c]) / deviations[c]);
  }
  return largest;
}

bool SignalLevels::is_like_audio(double quietest) const {
  return offset() <= 0.5 && std::all_of(deviations.begin(), deviations.end(), [&](double deviation) {
           return deviation == 0 || (deviation >= quietest && deviation <= 3);
         });
}

SignalLevels measure_levels(std::span<const double> samples, Index channels) {
  const Index frames = std::ssize(samples) / channels;
  SignalLevels levels{std::vector<double>(channels), std::vector<double>(channels)};
  for (Index c = 0; c < channels && frames > 0; ++c) {
    // Summing from the first sample gives a constant channel a deviation of exactly zero.
    double sum = 0, squares = 0;
    for (Index t = 0; t < frames; ++t) sum += samples[t * channels + c] - samples[c];
    levels.means[c] = samples[c] + sum / static_cast<double>(frames);
    for (Index t = 0; t < frames; ++t) {
      const double distance = samples[t * channels + c] - levels.means[c];
      squares += distance * distance;
    }
    levels.deviations[c] = std::sqrt(squares / static_cast<double>(frames));
  }
  return levels;
}

SignalLevels measure_levels(const Tensor& signal) {
  const Index frames = signal.shape()[0], channels = signal.size() / frames;
  SignalLevels levels;
  // A channel at a time, so that a long recording is not held twice.
  for (Index c = 0; c < channels; ++c) {
    const SignalLevels own = measure_levels(signal.strided({frames}, {channels}, c).to_vector(), 1);
    levels.means.push_back(own.means[0]);
    levels.deviations.push_back(own.deviations[0]);
  }
  return levels;
}

}  // namespace pl
