#pragma once

#include <optional>

#include "train/network.h"

namespace pl {

/// A conv, a dense layer or a `mul` with its bias or the `add` after it, or a lone `add` or `sub`: each
/// channel of its output is linear in some trained weights. Weights go by their places among all the trained
/// numbers.
struct AffineLayer {
  struct Weight {
    Index place;
    /// The channel of the input that it multiplies.
    Index channel;
  };
  /// What makes one channel of the output.
  struct Row {
    std::vector<Weight> weights;
    std::optional<Index> bias;
  };

  NodeId input = 0;
  NodeId output = 0;
  Index in_channels = 0;
  std::vector<Row> rows;
  /// -1 for a `sub`.
  double bias_sign = 1;
  /// Whether no other layer's weights come before it, so that its input is in the user's units.
  bool is_first = false;
  /// If the graph's output is linear in this layer's and no other layer lies between, the gain from each row.
  std::vector<double> gains;

  bool is_last() const { return !gains.empty(); }
  bool has_weights() const { return !rows.front().weights.empty(); }
  bool has_bias() const { return rows.front().bias.has_value(); }
};

/// The layers in the order in which they run. `weights` are all the trained numbers of `network`, and
/// `numbered` holds the constants that it has when each of those is its place plus one.
std::vector<AffineLayer> find_affine_layers(const Network& network, std::span<const double> weights,
                                            std::span<const Tensor> numbered);

}  // namespace pl
