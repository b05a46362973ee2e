#pragma once

#include "pulse/plan/streamable.h"

// Trading time for an axis of the frame, and back.

namespace pl {

/// Each output frame is [taps, frame...]: the input frames under one position of the window.
OpPtr make_frame(Window window);

/// Frames [run, rest...] become `run` frames [rest...] each.
OpPtr make_unframe(Frames run);

}  // namespace pl
