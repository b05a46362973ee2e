#pragma once

#include "ops/kernels/products/product.h"

namespace pl {

/// With at most so many channels, a kernel's vectors run along time.
constexpr Index kFewChannels = 4;

/// Its table of permutes has those that spread one channel of frames that have `channels`, and then those
/// that turn a diagonal back.
constexpr Index spread_number(Index channels, Index channel) {
  return (channels - 1) * kFewChannels + channel;
}
constexpr Index kFirstTurn = kFewChannels * kFewChannels;

/// Chooses that kernel, and packs for it. False if it does not suit the product.
bool pack_along_time(PackedWeights<float>& packed, const Tensor& weights, const Tensor& bias,
                     ProductHints hints);

}  // namespace pl
