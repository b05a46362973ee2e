#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "ops/kernels/gradients.h"

namespace pl {

/// What a remap takes from one input, in the largest pieces that its table allows.
struct Moves {
  struct Single {
    std::int32_t to;
    std::int32_t from;
  };
  struct Block {
    Index to;
    Index from;
    Index count;
  };
  /// Part of a transpose: four neighbours of the input start four rows of the output, each `count` long.
  struct Strip {
    Index to;
    Index from;
    Index count;
    Index to_stride;
    Index from_stride;
  };

  template <class T>
  void apply(const T* input, T* output) const {
    for (const Block& block : blocks)
      std::memcpy(output + block.to, input + block.from, block.count * sizeof(T));
    for (const Strip strip : strips) {
      for (Index done = 0; done < strip.count; done += 4) {
        const Index at = std::min(done, strip.count - 4);
        transpose_square(input + strip.from + at * strip.from_stride, strip.from_stride,
                         output + strip.to + at, strip.to_stride);
      }
    }
    for (const Single& single : singles) output[single.to] = input[single.from];
  }

  template <class T>
  void add_back(const GradientKernels<T>& kernels, const T* output, T* input) const {
    for (const Block& block : blocks) kernels.add(output + block.to, input + block.from, block.count);
    for (const Strip& strip : strips) {
      for (Index at = 0; at < strip.count; ++at) {
        for (Index row = 0; row < 4; ++row)
          input[strip.from + at * strip.from_stride + row] += output[strip.to + row * strip.to_stride + at];
      }
    }
    for (const Single& single : singles) input[single.from] += output[single.to];
  }

  /// Roughly, the cycles that `apply` takes for float32.
  Index cycles() const {
    Index total = std::ssize(singles) * 3 / 2;
    for (const Block& block : blocks) total += 10 + block.count / 16;
    for (const Strip& strip : strips) total += 8 + 2 * strip.count;
    return total;
  }

  std::vector<Single> singles;
  std::vector<Block> blocks;
  std::vector<Strip> strips;

 private:
  template <class T>
  static void transpose_square(const T* input, Index input_stride, T* output, Index output_stride) {
    using Four [[gnu::vector_size(4 * sizeof(T))]] = T;
    const auto store = [&](Index row, const Four& four) {
      std::memcpy(output + row * output_stride, &four, sizeof four);
    };
    Four rows[4];
#pragma GCC unroll 4
    for (Index row = 0; row < 4; ++row) std::memcpy(&rows[row], input + row * input_stride, sizeof(Four));
    const Four top_left = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5);
    const Four top_right = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
    const Four bottom_left = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5);
    const Four bottom_right = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);
    store(0, __builtin_shufflevector(top_left, bottom_left, 0, 1, 4, 5));
    store(1, __builtin_shufflevector(top_left, bottom_left, 2, 3, 6, 7));
    store(2, __builtin_shufflevector(top_right, bottom_right, 0, 1, 4, 5));
    store(3, __builtin_shufflevector(top_right, bottom_right, 2, 3, 6, 7));
  }
};

/// The moves from each input. `sources` has the number of each output element among all the inputs'.
std::vector<Moves> plan_moves(std::span<const std::int32_t> sources, const Shape& input_sizes);

}  // namespace pl
