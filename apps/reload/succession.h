#pragma once

// What it takes for one plan to follow another in the middle of a signal.

#include "apps/reload/leg.h"

namespace pl {

/// The shapes, rates and lookaheads of the ports: all that a listener could tell apart, save for names.
std::string port_signature(const Plan& plan);

/// Whether they differ at most in their pulse.
bool is_same_pipeline(const Plan& a, const Plan& b);

/// False if an output sums up the whole signal, so that the plan must have seen all of it.
bool can_join_late(const Plan& plan);

inline bool can_follow(const Plan& before, const Plan& after) {
  return can_join_late(after) && port_signature(before) == port_signature(after);
}

/// The frames of input that a late leg must see before its output is used. If the plan forgets, that output
/// is then exact. If not, its state has had time to settle.
Frames lead_in(const Plan& plan);

/// The frames of input worth keeping for a successor like this plan, even one that has gained state.
Frames input_to_keep(const Plan& plan);

/// The frames of the first input over which one plan fades into the next.
Frames fade_length(const Plan& plan);

/// Blends `before` into the frames of `after`, which are `done` frames into a fade of `length`.
void crossfade(const FrameType& type, std::string_view before, std::string& after, Frames done,
               Frames length);

/// A leg with a copy of the input that it has missed, so that another thread can run it.
struct Warmup {
  std::unique_ptr<Leg> leg;
  RecentInput input;
  /// For each output, the first frame that may still be wanted.
  std::vector<Frames> wanted;

  void run();
};

}  // namespace pl
