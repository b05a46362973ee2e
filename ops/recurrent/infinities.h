#pragma once

// Recurrent state that overflows starts again, since it would otherwise spoil every later frame. But a model
// that works on logarithms means its infinities: minus infinity is a probability of zero, and must stay in
// the state. The number cannot tell which it is, so the graph is asked, once, while it is built.
//
// An infinity is meant if the graph can make it exactly, as the logarithm of zero or from a constant, and
// bring it to the state with that sign:
//
//     the next state               meant    so that
//     max(h + transitions) + x     -inf     a path stays impossible, if a transition is -inf
//     0.9 h + log(x^2)             -inf     x = 0 gives -inf for good, and x = 1e20 gives +inf and a restart
//     h - log(p)                   +inf
//     0.9 h - x^2                  none     x = 1e20 gives -inf and a restart

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "engine/finite.h"
#include "engine/graph.h"

namespace pl {

struct Infinities {
  bool negative = false;
  bool positive = false;

  /// Whether `x` is finite, or one of these.
  bool allow(double x) const noexcept {
    return std::isfinite(x) || (x < 0 && negative) || (x > 0 && positive);
  }
  template <class T>
  bool allow(const T* numbers, Index count) const noexcept {
    return all_finite(numbers, count) || std::all_of(numbers, numbers + count, [&](T x) { return allow(x); });
  }

  Infinities operator|(Infinities other) const {
    return {negative || other.negative, positive || other.positive};
  }
  bool operator==(const Infinities&) const = default;
};

/// Those that some element of a node may rightly be.
Infinities meant_infinities(const Graph& graph, NodeId node);

/// The same for the state that a body feeds back from its outputs `nexts` to its inputs `states`. `given` has
/// those of the body's inputs that have any to begin with.
Infinities meant_in_state(const Graph& body, std::span<const GraphInput> states,
                          std::span<const GraphOutput> nexts, std::map<NodeId, Infinities> given = {});

}  // namespace pl
