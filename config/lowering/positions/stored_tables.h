#pragma once

#include "config/lowering/builder.h"

// An export for one length stores its rotary cosines and sines, or its learned positions, as constants with a
// row for each frame. Such a table streams up to its last row. Two tables that are the cosines and sines of
// angles that rise steadily are continued for ever.
//
// The two must be fitted together. Float32 entries give a frequency to about 1e-7, so two separate fits would
// drift apart by a tenth of a radian in a million frames, and no longer be a rotation. With one frequency for
// both, attention sees that error only over the distance from query to key.

namespace pl::lowering {

/// `x` as a signal, if it is a constant with a row for each frame that `partner` has in the export. Otherwise
/// `x` itself. The two have the same rank.
Value read_by_frame(const Value& x, const Value& partner);

}  // namespace pl::lowering
