#pragma once

#include <functional>

#include "ops/spec/padding.h"
#include "pulse/plan/streamable.h"

namespace pl {

struct ConvTransposeParams {
  /// [in, out / groups, kernel...] and [out].
  Tensor weights;
  Tensor bias;
  Index groups = 1;
  /// Time, then each axis of the frames but the last. Here the pads are what is cut from each end of the
  /// full result, and a negative one extends it.
  std::vector<Window> axes;
};

/// Adds an op to the graph under construction, for ops that are made of several.
using AddNode = std::function<NodeId(OpPtr, std::vector<NodeId>)>;

/// A transposed convolution of frames [space..., channels].
NodeId add_conv_transpose(const AddNode& add, NodeId input, ConvTransposeParams params);

/// `window` with the cuts that a padding means for a transposed convolution. All but explicit padding
/// make the output `stride` times as long as the input.
Window with_transposed_padding(Window window, Padding padding, Index output_padding);

}  // namespace pl
