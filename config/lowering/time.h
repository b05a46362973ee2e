#pragma once

#include "config/lowering/builder.h"
#include "ops/time/pad.h"

// Following time through a model. These ops work along any axis, and stream where that axis holds time.

namespace pl::lowering {

/// The size of an axis that must not depend on the clip's length.
Index fixed_size(const Length& length);

/// A model exported for one length may store a constant once for each frame, along `axis`. Returns one of
/// those copies, and throws if they differ.
Value without_repeats(const Value& x, Index axis);

/// Cuts each frame into `run` shorter ones. `run` divides the time axis's inner factor.
Value split_frames(const Value& x, Index run);

/// `x` as a signal whose time axis holds time alone, for an op that works along it.
Value with_plain_time(const Value& x);

/// Makes values of one rank agree on where time is and how it is framed, and returns that: the result of
/// a join is as long as the shortest. Values without time must not vary along its axis.
std::optional<TimeAxis> align_time(std::vector<Value>& values);

/// Applies an op with a time rule to plain time. Frames keep their shape.
Value along_time(const Value& x, OpPtr op, Length length);

/// As ONNX's Reshape, with any -1 at `unknown`. reshape.cpp explains how time is followed through it.
Value reshape(const Value& x, Lengths dimensions, std::optional<Index> unknown = {});

/// As Python's x[start:end:step] along `axis`.
Value slice(const Value& x, Index axis, const Length& start, const Length& end, Index step = 1);

/// `axis` counts the window's positions, and a new axis after it holds its taps. Padding is zero.
Value unfold(const Value& x, Index axis, const Window& window);

/// `fill` is a scalar. A negative pad cuts.
Value pad(const Value& x, Index axis, const Length& before, const Length& after, PadMode mode,
          const Value& fill);

Value concat(std::vector<Value> parts, Index axis);

/// A tensor of `dimensions`, one of which may grow with the clip, that `x` is broadcast to.
Value expand_to(const Value& x, const Lengths& dimensions);

}  // namespace pl::lowering
