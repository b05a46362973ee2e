#pragma once

#include "engine/quantize.h"
#include "ops/kernels/functions.h"
#include "pulse/plan/streamable.h"

namespace pl {

/// One direction of a recurrent layer, less its input weights: a dense op applies those to every step at
/// once. Gates are in ONNX's order, and the meanings are ONNX's.
struct RecurrentParams {
  enum class Cell { Rnn, Gru, Lstm } cell = Cell::Rnn;
  /// [gates x size, size] and [gates x size].
  Tensor weights;
  Tensor bias;
  /// The steps are frames. Otherwise they are the first axis of each frame, which starts afresh.
  bool along_time = true;
  /// Only across a frame.
  bool reverse = false;
  /// Empty for the usual ones.
  std::vector<Unary> activations;
  std::optional<double> clip;
  bool linear_before_reset = false;
  bool input_forget = false;
  /// [3 x size], or empty.
  std::vector<double> peepholes;
  /// Whether an LSTM's output has the cell state after the hidden state.
  bool emits_cell = false;
  /// As for a conv.
  Quantize quantize = Quantize::None;

  /// Whether it is an LSTM or a GRU as PyTorch defines them, for which there are vector kernels.
  bool is_usual() const {
    return activations.empty() && !clip && !input_forget && peepholes.empty() &&
           (cell == Cell::Lstm || (cell == Cell::Gru && linear_before_reset));
  }
};

/// Inputs: the projected input [steps, batch, gates x size], with one step along time; the first hidden
/// state [batch, size]; and an LSTM's first cell state. The result is [steps, batch, size].
OpPtr make_recurrent(RecurrentParams params);

/// What a node of that op was made with, or null for any other node.
const RecurrentParams* recurrent_params(const Node& node);

}  // namespace pl
