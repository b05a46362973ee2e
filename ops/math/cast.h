#pragma once

#include "pulse/plan/streamable.h"

namespace pl {

/// Converts frames of `input` to the other precision.
OpPtr make_cast(const FrameType& input);

}  // namespace pl
