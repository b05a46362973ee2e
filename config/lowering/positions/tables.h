#pragma once

#include "config/lowering/builder.h"

// Reading a model's constants by position.

namespace pl::lowering {

/// A constant with a place for each pair of frames, such as a mask that was stored, as formulas that go on
/// for ever. It must repeat along its diagonal. Distances that are too long for it to show repeat the longest
/// that it does. Axes `first` and `second` become time.
Value read_matrix(const Value& constant, const TimeAxis& first, const TimeAxis& second);

/// x[start:end] along a fixed axis of a table, where a bound depends on the clip's length. That axis becomes
/// time. Nothing if `x` is no table, or if the slice does not grow with the clip.
std::optional<Value> slice_table(const Value& x, Index axis, Length start, Length end);

/// The elements of `data` at `coordinates`, which has an index for each of its axes; they broadcast together.
/// Nothing unless all are positional and the result is a formula too.
std::optional<Value> pick_positions(const Value& data, const std::vector<Value>& coordinates);

}  // namespace pl::lowering
