#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/op.h"

namespace pl {

enum class Loss { MeanSquare, ErrorToSignal };

/// "mse" or "esr". Throws an Error for any other name.
Loss loss_named(const std::string& name);

/// How to train. Errors call each by its flag.
struct FitOptions {
  /// Patterns for the names of nodes and tensors. With nothing in `train`, every weight and bias is trained.
  std::vector<std::string> train;
  std::vector<std::string> freeze;

  Loss loss = Loss::MeanSquare;
  /// The loss sees the error and the target through y[t] - pre_emphasis * y[t - 1].
  double pre_emphasis = 0;

  double learning_rate = 0.004;
  Index steps = 20000;
  /// The segments in each step, and the output frames in each. By default that follows the receptive field.
  Index batch = 16;
  std::optional<Frames> segment;
  /// The share of the recording, from its end, on which the weights are judged and not trained.
  double held_out = 0.1;
  /// Training stops after this many checks without a better result.
  Index patience = 12;
  Index seed = 0;
  /// By default, one for each core. The result does not depend on it.
  std::optional<Index> threads;

  /// The frames by which the target lags the output, or whether to measure that.
  std::optional<Frames> latency;
  bool align = false;

  /// Throws an Error if any is out of range.
  void check() const;
};

}  // namespace pl
