#pragma once

#include "config/lowering/loops/steps.h"

namespace pl::lowering {

/// A value that a loop carries from step to step.
struct LoopState {
  /// For the node that holds it, and so for saved state.
  std::string name;
  Value initial;
  /// The stand-in that the body was given for it, and what the body made of that.
  Value current;
  Value next;
};

/// Feeds each state's `next` back to its `current`, and returns `results` as they then are.
///
/// Only the nodes on a path from a state to itself have to run a step at a time, and only those go into the
/// body of a `scan` node. All else stays in the model's graph, and runs a pulse at a time:
///
///     u = W x                 stays where it is, before the scan
///     h' = tanh(u + R h)      the scan's body
///     y = C h'                is added again, after the scan
///
/// States that do not depend on one another both ways get a scan each, so what lies between two stacked cells
/// is outside both. The nodes that read the stand-ins are left unused.
std::vector<Value> feed_back(Steps& steps, const std::vector<LoopState>& states, std::vector<Value> results);

}  // namespace pl::lowering
