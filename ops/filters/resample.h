#pragma once

#include "pulse/plan/streamable.h"

namespace pl {

struct ResampleQuality {
  /// The share of the band below half the lower rate that stays flat. All above that band is stopped.
  double passband = 0.8;
  /// How far down ripple, aliases and images are, in dB.
  double attenuation = 100;
};

/// What the filter finds before the first frame and after the last. Zeros suit sound. To a signal that
/// carries gravity they are a step of 9.8, at which the filter rings, so there the end frames are held.
enum class Edges { Zeros, Hold };

/// T frames become ceil(T x to / from), of which frame t is the signal at the time t / to.
OpPtr make_resample(double from, double to, Edges edges = Edges::Zeros, ResampleQuality quality = {});

}  // namespace pl
