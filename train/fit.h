#pragma once

#include <functional>

#include "train/recordings.h"
#include "train/trainable.h"

namespace pl {

/// The losses at one check of the weights.
struct Checkpoint {
  Index step = 0;
  /// Over the batches since the last check. Absent at the start.
  std::optional<double> training;
  /// On the held-out part, or if there is none on everything.
  double held_out = 0;
  double error_to_signal = 0;
};

struct FitProgress {
  Index step = 0;
  /// Of the latest batches.
  double loss = 0;
  Checkpoint best;
};

struct FitResult {
  /// Stalled is Settled at a poor fit, for which the signals' units may be to blame.
  enum class Ending { Settled, Stalled, OutOfSteps, Stopped, Diverged };

  /// With the best weights that were found.
  PipelineText pipeline;
  /// How many numbers were trained.
  Index weight_count = 0;
  Ending ending = Ending::OutOfSteps;
  Index steps = 0;
  Frames latency = 0;
  std::vector<Checkpoint> curve;
  Checkpoint best;
  /// The best error over the target's variance. An offset does not flatter it, as it does the ratio to the
  /// signal.
  double unexplained = 0;
  /// If that is not small and the weights cannot take up the signals' units, what to change.
  std::optional<std::string> remedy_for_units;

  /// For a loss that diverged: the cause and the remedy.
  std::string describe_divergence(const FitOptions& options) const;
  /// Likewise for a training that ran its course, and gained nothing or explains little of the target.
  std::optional<std::string> describe_doubt() const;
};

/// Is called on the caller's thread after each step, and returns whether to go on.
using FitObserver = std::function<bool(const FitProgress&)>;

/// Trains a pipeline's weights, so that its first output comes to be like the recordings' targets. All the
/// recordings have the same lengths. Throws an Error for what is wrong before the first step.
FitResult fit(const Trainable& model, std::span<const Recording> recordings, const FitOptions& options,
              const FitObserver& observer = {});

}  // namespace pl
