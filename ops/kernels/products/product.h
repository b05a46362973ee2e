#pragma once

#include <span>

#include "engine/quantize.h"
#include "engine/tensor.h"

namespace pl {

/// One piece of a lazy im2col: for output row r, the `depth` input elements from `input + r * row_stride`
/// meet the weights from row `weight_row` on. Nothing is copied: a run points into a delay line.
template <class T>
struct PatchRun {
  const T* input;
  Index row_stride;
  Index weight_row;
  Index depth;
};

/// output[r] = bias + the runs' products, summed in order, and then the epilogue.
template <class T>
struct Product {
  std::span<const PatchRun<T>> patch_runs;
  Index rows;
  T* output;
  Index output_stride;
  /// Added in the epilogue, unless it is null.
  const T* residual = nullptr;
  Index residual_stride = 0;
  /// Scratch memory of the weights' `work_bytes`.
  std::byte* work = nullptr;
};

/// What happens to each sum while it is still in a register.
struct Epilogue {
  enum class Activation { None, Relu, LeakyRelu };

  Activation activation = Activation::None;
  double slope = 0;
  /// Whether the residual is added before the activation rather than after it.
  bool residual_first = false;
};

/// Weights in the order in which a kernel reads them, with that kernel.
template <class T>
struct PackedWeights {
  using Kernel = void (*)(const PackedWeights&, const Product<T>&);

  Kernel kernel = nullptr;
  Index depth = 0;
  Index columns = 0;
  /// Elements from one row of packed weights to the next.
  Index row_width = 0;
  /// So many of the first rows of weights are packed `group` at a time; see groups-inl.h.
  Index grouped_depth = 0;
  Index group = 1;
  /// As in ProductHints.
  bool is_square = false;
  Buffer weights;
  Buffer bias;
  Epilogue epilogue;
  /// Whether one call for many rows is much cheaper than a call for each, and gives the same bits however
  /// the depth is cut into runs.
  bool batches = false;

  Index weight_bytes = 0;
  Index work_bytes = 0;

  /// For vectors along time; see along_time.cpp.
  Index frames_a_vector = 0;
  Buffer spreads;

  // For narrow weights; see narrow.h.

  Buffer scales;
  Buffer column_sums;
  /// The rows in a block, and for each panel its blocks' scales and offsets.
  Index block = 0;
  Buffer blocks;

  void allocate_weights(Index bytes) {
    weights = Buffer(bytes);
    weight_bytes = bytes;
  }
  void multiply(const Product<T>& product) const noexcept { kernel(*this, product); }
};

/// What a product will usually look like. Any other gives the same bits, more slowly.
struct ProductHints {
  Index rows = 1;
  Index patch_run_depth = 1;
  /// What the user has asked for. Weights that their file stored narrow stay so without it.
  Quantize quantize = Quantize::None;

  // The rest are promises about every product.

  /// Runs within this many first rows of weights start and end at multiples of `channels`.
  Index taps_depth = 0;
  Index channels = 1;
  /// It is a layer of a residual stack: each run in turn is whole frames with as many channels as the
  /// output, except perhaps a last one of one channel, and the output's and the residual's rows are packed.
  bool is_square = false;
  /// Unless it is 0: each run is whole frames of at most so many channels, and moves on by one frame a row.
  /// The output's and the residual's rows are packed.
  Index packed_channels = 0;
};

/// Packing reads so many rows of a panel at a time, so that what it writes stays in the cache.
constexpr Index kRowsReadAtOnce = 64;

/// For a matrix product. `weights` is [depth, columns], and `bias` is [columns].
template <class T>
PackedWeights<T> pack_matrix(const Tensor& weights, const Tensor& bias, Epilogue epilogue,
                             ProductHints hints);

/// For a depthwise conv, where a column meets only its own channel. `weights` is [taps, channels]; a
/// run's depth counts taps, whose channels follow one another in the input.
template <class T>
PackedWeights<T> pack_depthwise(const Tensor& weights, const Tensor& bias, Epilogue epilogue);

}  // namespace pl
