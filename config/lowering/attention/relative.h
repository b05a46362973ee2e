#pragma once

#include "config/lowering/attention/scores.h"

// Relative positions: the ways in which a model gives each query a score for each distance. All end as a
// RelativeTerm.

namespace pl::lowering {

// The steps of Transformer-XL's shift, on the last two axes of scores. See Shift.
Value shift_by_padding(const Value& x, Index axis, const Length& before, const Length& after);
/// [rows, columns] becomes [columns, rows], with the elements in the same order.
Value shift_by_reshaping(const Value& x);
/// `start` and `end` count from the start of the axis.
Value shift_by_slicing(const Value& x, Index axis, const Length& start, const Length& end);
/// Scores whose shift is complete, as a relative term. Any other value is returned as it is.
Value finish_shift(const Value& x);

/// GatherElements along `axis`, by `indices` that have two time axes. `data` has each query's score for each
/// row of a table of distances.
Value gather_by_distance(const Value& data, const Value& indices, Index axis);

/// The product of a signal and `table`, which has a positional vector for each pair of frames, as Shaw's
/// relative keys are. Both have the result's axes and then the one that is summed.
Value multiply_by_distance(const Value& signal, const Value& table);

/// A positional tensor with two time axes, as a term for queries along the first.
RelativeTerm term_of_bias(const Value& bias);

}  // namespace pl::lowering
