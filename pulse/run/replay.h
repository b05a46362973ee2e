#pragma once

#include "pulse/plan/plan.h"
#include "pulse/run/saved_state.h"

// Between a stream's memory and its SavedState.

namespace pl {

/// Throws an Error if an input has ended.
SavedState save_state(const Plan& plan, std::byte* state);

/// Throws an Error, and leaves `state` as it was, unless `saved` suits the plan.
void restore_state(const Plan& plan, const SavedState& saved, std::byte* state);

}  // namespace pl
