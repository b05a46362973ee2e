#pragma once

#include "pulse/plan/streamable.h"

// Ops that pass on float64 integers, and stop the stream at one for which the op that follows has no result.

namespace pl {

/// Indices into an axis of `size` elements. A negative one counts from the end, and leaves as a positive one.
OpPtr make_index_check(Index size);

/// Divisors, of which none may be zero.
OpPtr make_divisor_check();

}  // namespace pl
