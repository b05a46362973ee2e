#pragma once

#include "config/lowering/builder.h"

// Integers that depend on the signal, checked while it streams. One that is not valid is a fault of the
// stream, unless it lies in a branch that is not taken (see `Builder::condition`).

namespace pl::lowering {

/// Indices into an axis of `size` elements, with the negative ones counted from its end.
Value checked_indices(const Value& indices, Index size);

Value checked_divisor(const Value& divisor);

}  // namespace pl::lowering
