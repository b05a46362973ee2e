#pragma once

#include "pulse/plan/streamable.h"

namespace pl {

/// Frames [..., n] become their spectra [..., size / 2 + 1, 2], after padding with zeros from n to `size`.
OpPtr make_real_fft(Index size);

/// Spectra [..., size / 2 + 1, 2] become frames [..., size].
OpPtr make_inverse_real_fft(Index size);

}  // namespace pl
