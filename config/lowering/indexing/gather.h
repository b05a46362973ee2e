#pragma once

#include "config/lowering/builder.h"

// Gathers along time. The indices must keep pace with the data, but may do so unevenly:
//
//     frame i reads                          for example                  it lowers to
//     i x stride + offset(n)                 unfold, a crop               a sliding window
//     a pattern that repeats as it rises     i / 4, as interpolation      a window, and a table of its taps
//     the same, held within the clip         min(i / 4 + 1, T - 1)        the same, after an edge pad

namespace pl::lowering {

/// The frames of `data` at `indices`, which have a time axis. As in ONNX's Gather, the indices' axes take the
/// place of the data's time axis.
Value gather_along_time(const Value& data, const Value& indices);

}  // namespace pl::lowering
