#pragma once

#include "pulse/plan/streamable.h"

namespace pl {

/// Calls a framewise graph once a frame, feeding state back. The graph's last `states` inputs start at
/// zero, and from then on hold what its last `states` outputs gave for the frame before. The op takes the
/// other inputs, and its result is the other outputs, flattened and joined. The outputs, the states and the
/// first input have one precision.
OpPtr make_feedback(Graph body, Index states);

}  // namespace pl
