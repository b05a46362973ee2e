#pragma once

#include <span>
#include <vector>

#include "engine/tensor.h"

namespace pl {

/// The size of a signal, channel by channel.
struct SignalLevels {
  std::vector<double> means;
  std::vector<double> deviations;

  /// The mean of the channels' variances.
  double variance() const;
  /// The largest of a channel's mean over its deviation.
  double offset() const;
  /// Whether each channel that moves has little offset, and a deviation from `quietest` up to that of loud
  /// audio. Training's defaults suit such signals.
  bool is_like_audio(double quietest) const;
};

/// `samples` are interleaved.
SignalLevels measure_levels(std::span<const double> samples, Index channels);
/// Each element of a frame of `signal`, [time, frame...], is a channel.
SignalLevels measure_levels(const Tensor& signal);

}  // namespace pl
