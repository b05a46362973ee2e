#pragma once

#include "config/lowering/builder.h"

// Moving the axes of a value that has two time axes. Each of those holds time alone, and stays whole.

namespace pl::lowering {

/// Its formulas, renumbered so that frame number 0 runs along `axis`, which is one of the two.
Formulas seen_from(const Value& x, Index axis);

Value transpose_pairs(const Value& x, const Shape& order);

/// Broadcasts its other axes to `shape`, which has its rank.
Value expand_pairs(const Value& x, const Shape& shape);

/// As `reshape`.
Value reshape_pairs(const Value& x, Lengths dimensions, std::optional<Index> unknown = {});

/// The same elements in frames of `shape`, where the time axes are `first` and `second`.
Value reshape_pair_frames(const Value& x, const Shape& shape, Index first, Index second);

}  // namespace pl::lowering
