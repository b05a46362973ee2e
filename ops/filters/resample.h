#pragma once

#include "pulse/plan/streamable.h"

namespace pl {

struct ResampleQuality {
  /// The share of the band below half the lower rate that stays flat. All above that band is stopped.
  double passband = 0.8;
  /// How far down ripple, aliases and images are, in dB.
  double attenuation = 100;
};

/// T frames become ceil(T x to / from), of which frame t is the signal at the time t / to.
OpPtr make_resample(double from, double to, ResampleQuality quality = {});

}  // namespace pl
