#pragma once

#include "apps/offline/inputs.h"

namespace pl {

/// Reads signals to their ends, and reports what was amiss. For each channel that the plan runs on, the
/// result has a clip [time, frame...] for each of `ports`. NaNs and infinities become zeros.
std::vector<std::vector<Tensor>> read_clips(std::span<const Port> ports, const Sources& sources, bool strict);

}  // namespace pl
