#pragma once

#include "engine/tensor.h"

namespace pl {

/// An impulse response, [taps] or [taps, channels], at `ratio` times its rate. It keeps its gain and its
/// timing over the band that the two rates share.
Tensor resample_response(const Tensor& taps, double ratio);

}  // namespace pl
