#pragma once

#include <cstdint>

#include "pulse/plan/streamable.h"

namespace pl {

struct RandomParams {
  enum class Distribution { Uniform, Normal };

  Distribution distribution;
  /// A uniform draw lies in [a, b). A normal one has the mean a and the deviation b.
  double a = 0;
  double b = 1;
  /// Draws under different keys are independent.
  std::uint64_t key = 0;
};

/// Frames of random numbers. Its input is the frame's number, as a float64. Each element is a hash of the
/// key, that number and its own place, so there is no generator's state to save, and no chunking can change
/// it.
OpPtr make_random(RandomParams params, FrameType type);

}  // namespace pl
