#pragma once

#include "config/lowering/contraction.h"

// The softmax of attention's scores, as one op or written out:
//
//     powers = exp(scores - max(scores))            the maximum is optional
//     (powers / sum(powers)) @ values               or (powers @ values) / sum(powers)
//
// No stream could compute that maximum or that sum, which run over every key. Each gets a stand-in node,
// which remembers the scores that it came from. The op that would cancel it recognises it and does not read
// it, so it is pruned. A model that uses it in any other way is refused when its plan is made.

namespace pl::lowering {

Value softmax_of_pairs(const Value& x, const Shape& axes);

Value powers_of_scores(const Value& x);

/// The stand-in for the maximum of scores, or for the sum of their powers, over the keys.
Value reduce_over_keys(Reduction reduction, const Value& x, const Shape& axes);

/// The stand-in for powers @ values.
Value weigh_by_powers(const Value& powers, const Value& values);

/// The result, if `y` is a stand-in and this is the step that cancels it.
std::optional<Value> continue_softmax(Binary function, const Value& x, const Value& y);

}  // namespace pl::lowering
