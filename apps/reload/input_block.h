#pragma once

#include <vector>

#include "pulse/run/frame_block.h"

namespace pl {

/// Frames of each of a plan's inputs that span the same time, in whole groups (see `input_group`).
struct InputBlock {
  std::vector<FrameBlock> inputs;

  /// In frames of the first input.
  Frames size() const { return inputs.front().size(); }

  Index bytes() const {
    Index total = 0;
    for (const FrameBlock& block : inputs) total += std::ssize(block.bytes());
    return total;
  }

  /// Removes the first `frames`, which are whole groups, and returns them.
  InputBlock take_front(Frames frames) {
    const Frames total = size();
    InputBlock front;
    for (FrameBlock& block : inputs) {
      const Frames count = block.size() * frames / total;
      front.inputs.push_back(block.slice(0, count));
      block = block.slice(count, block.size());
    }
    return front;
  }
};

}  // namespace pl
