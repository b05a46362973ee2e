#pragma once

// Which plans can take over from which in the middle of a signal, and how long that takes.

#include <string>

#include "pulse/plan/plan.h"

namespace pl {

/// The shapes, rates and lookaheads of the ports: all that a client could tell apart, other than names.
std::string port_signature(const Plan& plan);

/// Whether they differ at most in their pulse.
bool is_same_pipeline(const Plan& a, const Plan& b);

bool has_parameter(const Plan& plan, const std::string& name);

/// False if an output sums up the whole signal, so that the plan must have seen all of it.
bool can_join_late(const Plan& plan);

inline bool can_follow(const Plan& before, const Plan& after) {
  return can_join_late(after) && port_signature(before) == port_signature(after);
}

/// The fewest frames of the first input in which every input has a whole number. With inputs at 300 Hz and
/// 100 Hz, a group is 3 frames of the first and 1 of the second.
Frames input_group(const Plan& plan);

/// The frames of input on which a node that starts from rest is run before its output is used: enough to fill
/// the plan's delay lines, and then half a second or 1,024 frames more, up to 128 KiB.
Frames warm_up_frames(const Plan& plan);

/// The frames of recent input that a stream keeps, in whole groups, so that an edit of its plan can be
/// warmed.
Frames history_frames(const Plan& plan);

}  // namespace pl
