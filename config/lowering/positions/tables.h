#pragma once

#include "config/lowering/builder.h"

// Reading a model's constants by position.

namespace pl::lowering {

/// A constant with a place for each pair of frames, such as a mask that was stored, as formulas that go on
/// for ever. It must repeat along its diagonal. Distances that are too long for it to show repeat the longest
/// that it does. Axes `first` and `second` become time.
Value read_matrix(const Value& constant, const TimeAxis& first, const TimeAxis& second);

/// x[start:end:step] along a fixed axis of a table, where a bound depends on the clip's length. That axis
/// becomes time. Nothing if `x` is no table, or if the slice does not grow with the clip.
std::optional<Value> slice_table(const Value& x, Index axis, Length start, Length end, Index step);

/// A constant that `Tile` has repeated along time, as formulas in which time holds its axis alone. Anything
/// else is returned as it is.
Value read_tiles(const Value& x);

/// The positions at which a mask along time is true, if it repeats from its start. It has one axis.
std::optional<Value> true_positions(const Value& mask);

/// The elements of `data` at `coordinates`, which has an index for each of its axes; they broadcast together.
/// Nothing unless all are positional and the result is a formula too.
std::optional<Value> pick_positions(const Value& data, const std::vector<Value>& coordinates);

}  // namespace pl::lowering
