#pragma once

#include "config/lowering/builder.h"

// A model may take the last frames of the clip and put them back at its end, as in y[-8:] *= fade, or in
// cat([x, x[-1:]]). The slice is a result at the flush, and such a result cannot join a signal. But it is the
// last frame of a signal: of the window of 8 frames that slides along y. So is any framewise function of it.
// That signal is computed all along, blanked but for its last frame, and laid out by an overlap-add.

namespace pl::lowering {

/// The last `count` frames of plain time, as a tensor with no time axis. A shorter clip has no result.
Value last_frames(const Value& x, Index count);

/// A signal of `length` frames that ends with `frames`, which lie along `axis`, and is zero before them.
/// Nothing unless they are made from last frames and constants, by framewise ops.
std::optional<Value> at_end_of_zeros(const Value& frames, Index axis, const Length& length);

}  // namespace pl::lowering
