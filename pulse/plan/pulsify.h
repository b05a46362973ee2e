#pragma once

#include "engine/graph.h"
#include "pulse/plan/plan.h"

namespace pl {

/// A plan that runs inside another one's step is given values, not samples, and passes NaN through.
enum class NonFinite { IsReplaced, PassesThrough };

/// Turns a whole-clip graph into a plan for pulses of `pulse` frames of its first input. Throws an Error
/// that names the node if it cannot be streamed exactly.
std::shared_ptr<Plan> pulsify(const Graph& graph, Frames pulse, NonFinite non_finite = NonFinite::IsReplaced);

}  // namespace pl
