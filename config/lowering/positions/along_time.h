#pragma once

#include "config/lowering/contraction.h"
#include "pulse/time/window.h"

// Ops along the time axis of a positional tensor. Each only changes the frame number in its formulas. Each
// gives nothing if the tensor is not positional, or if the result would depend on where the clip ends when
// the tensor did not: the op then runs on a signal, which learns that at the flush.

namespace pl::lowering {

/// `start` and `end` count from the start of the axis, and `step` is positive.
std::optional<Value> slice_positions(const Value& x, Index axis, const Length& start, const Length& end,
                                     Index step);

/// No signal can be reversed, so this one gives a result even if it depends on the length.
std::optional<Value> reverse_positions(const Value& x, Index axis);

std::optional<Value> pad_positions(const Value& x, Index axis, const Length& before, const Length& after,
                                   double fill);

std::optional<Value> concat_positions(const std::vector<Value>& parts, Index axis);

/// As `unfold`.
std::optional<Value> unfold_positions(const Value& x, Index axis, const Window& window);

/// The running sum, of a tensor that is the same in every frame.
std::optional<Value> accumulate_positions(const Value& x);

/// The least or the greatest along one of two time axes, where the diagonal is known to hold it. That answers
/// whether a mask hides all of a row.
std::optional<Value> reduce_pairs(Reduction reduction, const Value& x, Index axis);

}  // namespace pl::lowering
