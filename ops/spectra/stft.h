#pragma once

#include "ops/spec/chain.h"

namespace pl {

/// `window`, which names the weights of each transform's frames.
Attribute window_attribute();

/// Cuts a signal into windows: frames [size] for one channel, and [channels..., size] for more.
void cut_into_windows(Chain& chain, Frames size, Frames hop);

/// Spectra [..., bins, 2] become their magnitudes [..., bins], raised to `power`.
void take_magnitude(Chain& chain, double power);

}  // namespace pl
