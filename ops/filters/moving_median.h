#pragma once

#include <cstddef>
#include <string_view>

#include "engine/op.h"

namespace pl {

/// A filter for a Recurrence: the median of the last `size` frames, leaving out NaNs, in O(log size).
struct MovingMedian {
  Frames size;

  std::string_view name() const { return "moving_median"; }
  Index state_bytes() const;
  bool accepts(const std::byte* state) const;
  double operator()(std::byte* state, Frames t, double x) const noexcept;
};

}  // namespace pl
