#pragma once

// The pulses of a pipeline that states none.

#include "engine/limits.h"
#include "pulse/plan/timing.h"

namespace pl {

/// For a live signal: 64 frames, or fewer if they are huge.
Frames default_pulse(const Graph& graph, const Timing& timing);

/// For a signal that is all there. A layer reads all its weights once a pulse, so it is only fast with dozens
/// of frames to use them on. After strides of 320, a pulse of 64 gives it one frame at a time, and a pulse of
/// 20,480 gives it 64.
///
/// This is the pulse that gives the slowest node `live_pulse` frames, less as memory and work require. It is
/// never below `live_pulse`, and it does not depend on the signal, so neither do a result's bits.
Frames long_pulse(const Graph& graph, Frames live_pulse, const Limits& limits);

}  // namespace pl
