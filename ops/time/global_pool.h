#pragma once

#include "ops/math/reduce.h"
#include "ops/recurrent/infinities.h"

namespace pl {

/// Reduces each element of the frame over all of time, to one frame that comes at flush.
OpPtr make_global_pool(Reduction reduction);

/// The same, but the result so far comes with every frame. It starts again if it turns NaN, or infinite other
/// than as `meant`.
OpPtr make_running(Reduction reduction, Infinities meant = {});

/// What a node of that op was made with, or nothing for any other node.
std::optional<Reduction> running_reduction(const Node& node);

}  // namespace pl
