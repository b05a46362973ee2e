#pragma once

#include "config/lowering/builder.h"
#include "ops/math/reduce.h"

// Ops that sum along axes.

namespace pl::lowering {

/// Reduces `axes`, leaving each with size 1. A reduction over time gives its result at flush.
Value reduce(Reduction reduction, const Value& x, const Shape& axes);

/// A tensor whose axes have names, as in Einstein's notation.
struct Labelled {
  Value value;
  Shape labels;
};

/// `a` with an axis for each of `labels`, in that order. Those that it lacks have size 1.
Value spread(const Labelled& a, const Shape& labels);

/// Multiplies two tensors, and sums over the labels that `result` lacks. An axis of size 1 broadcasts.
Value contract(Labelled a, Labelled b, const Shape& result);

/// Sums over the labels that `result` lacks, and puts the others in its order.
Value contract(const Labelled& a, const Shape& result);

/// As NumPy's matmul.
Value matmul(const Value& a, const Value& b);

}  // namespace pl::lowering
