#pragma once

#include <vector>

#include "pulse/plan/streamable.h"

namespace pl {

/// y[t] = the sum of taps[k] * x[t - k]: as many frames out as in, and no added delay. `taps` is [count]
/// or [count, 1] to filter every channel alike, or [count, channels].
OpPtr make_fir(const Tensor& taps);

/// The same, with the sizes of its FFT blocks given rather than chosen: rising powers of two, all less
/// than the count of taps. With none, it is computed directly.
OpPtr make_fir(const Tensor& taps, std::vector<Frames> blocks);

}  // namespace pl
