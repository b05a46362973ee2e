#pragma once

#include "config/lowering/positions/formula.h"
#include "ops/attention/attention.h"

// Finding the band in what a model adds to its scores. Here frame number 0 is the query's, and 1 the key's.

namespace pl::lowering {

/// A fill of this or less hides a key, as minus infinity does. That is exact in float32 while the scores of
/// one query lie within 890 of each other, since the hidden key's exponential then underflows to zero.
constexpr double kHidingBias = -1000;

struct BandAndBias {
  Band band;
  /// As in AttentionParams.
  std::optional<Tensor> bias;
};

/// The least band that holds every key that some head sees, and what is left to add within it. `biases` has a
/// formula for each head. `most_frames` is the longest that the keys can get, if the user has said. Throws if
/// no band will do.
BandAndBias read_band(const Formulas& biases, std::optional<Frames> most_frames);

/// Whether `test` can be shown to hold for each pair of frames that `bias` does not hide.
bool holds_where_visible(const Formula& test, const Formula& bias);

}  // namespace pl::lowering
