#pragma once

#include <algorithm>

#include "pulse/plan/plan.h"

namespace pl {

/// The frames of the first input over which one plan fades into the next: 20 ms, but at least 16.
inline Frames fade_length(const Plan& plan) {
  return static_cast<Frames>(std::clamp(0.02 * plan.inputs.front().rate.value_or(0), 16.0, 1e9));
}

/// A straight line from one signal to another, through frames [start, end). Over 3 frames, the second signal
/// weighs 1/4, 2/4 and 3/4.
struct Crossfade {
  Frames start = 0;
  Frames end = 0;

  template <class T>
  T blend(Frames t, T before, T after) const noexcept {
    if (t < start) return before;
    if (t >= end) return after;
    // In this form, frames on which both agree come through untouched.
    return before + (after - before) * (static_cast<T>(t - start + 1) / static_cast<T>(end - start + 1));
  }
};

}  // namespace pl
