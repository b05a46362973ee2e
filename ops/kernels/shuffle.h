#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "engine/counted_vector.h"

namespace pl {

/// A rearrangement of float32 frames, a vector of the output at a time. Each piece loads one vector of an
/// input, and permutes some of its lanes into place. To interleave a0 a1 ... with b0 b1 ... in vectors of 4,
/// the first output vector takes two pieces: a with the lanes {0, -1, 1, -1}, and b with {-1, 0, -1, 1}.
struct Shuffle {
  struct Piece {
    /// For each lane of the output, the lane of the input that it takes, or -1.
    std::array<std::int8_t, 16> lanes;
    std::int32_t input;
    std::int32_t from;
    std::int32_t to;
  };
  /// It may read up to a vector past the end of an input.
  using Kernel = void (*)(std::span<const Piece> pieces, const float* const* inputs, float* output);

  static constexpr Index kCyclesAPiece = 2;

  Kernel kernel = nullptr;
  CountedVector<Piece> pieces;
};

/// `sources` has the number of each output element among all the inputs'. The result has no kernel if it
/// would take more than `most_pieces`, or if the output is shorter than a vector.
Shuffle plan_shuffle(std::span<const std::int32_t> sources, const Shape& input_sizes, Index most_pieces);

}  // namespace pl
