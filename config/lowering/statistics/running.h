#pragma once

#include "config/lowering/builder.h"

// Running results along time that would overflow, or lose their digits, if they were computed as written.
// Each is a linear scan in float64.

namespace pl::lowering {

/// The logarithm of the sum of exp(x) over all frames so far.
Value running_log_sum_exp(const Value& x);

/// The weights exp(exponent) of the frames so far. They are counted from the greatest: beside a mask's -3e38,
/// the logarithm of their number would be lost.
struct RunningWeights {
  /// The greatest exponent.
  Value peak;
  /// The logarithm of their sum, less `peak`.
  Value log_sum;
  /// This frame's part of that sum.
  Value share;
};

/// `exponent` is in float64.
RunningWeights running_weights(const Value& exponent);

/// The mean of `x` so far, in which each frame has the weight `share` beside all those before it.
Value running_mean(const Value& x, const Value& share);

/// The sum of two nodes, if it is A + logcumsumexp(v - A), where A is the running sum of some c.
///
/// That is how a parallel scan writes the logarithm of h = exp(c) h + exp(v), as in minGRU. A falls without
/// bound, and in float32 the sum has lost three digits after ten thousand frames. This computes the
/// recurrence itself, which never forms A.
std::optional<NodeId> add_as_log_recurrence(Builder& builder, NodeId x, NodeId y);

}  // namespace pl::lowering
