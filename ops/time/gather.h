#pragma once

#include "ops/time/positions.h"

namespace pl {

/// Picks frames out of a window, by a table. Output frame t is [picks, frame...], and pick n is the input's
/// frame window.start(t) + taps[rows.of(t), n].
///
/// To repeat each frame 3 times, the window has 1 tap and an upsampling of 3, and the table is all zeros. To
/// keep 2 frames of every 5, it has a stride of 5 and an upsampling of 2, so it starts at 0, 2, 5, 7 and so
/// on. The taps 0 and 1, in turn, then give the frames 0, 3, 5, 8.
struct GatherParams {
  /// It has no dilation, and no padding at the end. No pick lies in its padding at the start.
  Window window;
  Index picks = 1;
  CyclicRows rows;
  CountedVector<Index> taps;
  /// The result's length, if the window gives that many frames.
  Length length;
};

OpPtr make_gather(GatherParams params);

}  // namespace pl
