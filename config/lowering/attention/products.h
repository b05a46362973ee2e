#pragma once

#include "config/lowering/builder.h"

namespace pl::lowering {

/// Whether a product of `a` and `b`, which have the same axes, has two time axes or starts from two.
bool involves_pairs(const Value& a, const Value& b);

/// Such a product, summed over the axes from `kept` on. These are attention's two products: queries by keys,
/// which gives scores, and weights by values, which gives the `attention` op.
Value multiply_pairs(const Value& a, const Value& b, Index kept);

}  // namespace pl::lowering
