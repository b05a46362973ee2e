#pragma once

#include "engine/op.h"

namespace pl {

/// A live parameter's course since its last change, which began at frame `start` of the first input.
struct Ramp {
  Frames start = 0;
  /// The value reaches `to` in the last of these frames.
  Frames frames = 0;
  double from = 0;
  double to = 0;

  constexpr double at(Frames t) const {
    if (t < start) return from;
    if (t - start + 1 >= frames) return to;
    return from + (to - from) * (static_cast<double>(t - start + 1) / static_cast<double>(frames));
  }
};

}  // namespace pl
