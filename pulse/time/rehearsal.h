#pragma once

#include <optional>
#include <span>
#include <vector>

#include "pulse/time/clock.h"

namespace pl {

/// How a step or an output reads a delay line: for its frame t, from frame window.start(t) of the line on.
struct LineRead {
  int line_clock;
  int reader_clock;
  Window window;
};

/// What a plan must know about one clock.
struct ClockFigures {
  /// The most frames that fall due in one pulse.
  Frames burst = 0;
  /// As in Port.
  std::optional<Frames> lookahead;
  std::optional<Frames> delay;
  std::optional<Frames> steady_lookahead;
};

/// The worst cases of a plan's clocks, found by running them with no signal. They size every delay line, so
/// that a stream never allocates, and they give the lookahead and the delay that are reported.
///
/// With strides, pads and branches, a formula for each would be long and loose. But the clocks are periodic
/// once their windows have filled, so start-up and one period show all that they will ever do. A push may
/// stop at any tick, so a pulse is tried from each.
///
/// Take a conv of 4 taps with a stride of 2 and no padding, and pulses of 3 ticks:
///
///     tick                        0  1  2  3  4  5  6  7  8
///     due                         0  0  0  0  1  1  2  2  3
///     next frame's first tap      0  0  0  0  2  2  4  4  6
///     frames to keep (tick - tap) 0  1  2  3  2  3  2  3  2
///
/// The period is 2. The input's line must keep a history of 3 frames. The burst is 2, as in the pulse from
/// tick 3 to tick 6. Output frame 0 waits for input frame 3, so the lookahead is 3.
struct Rehearsal {
  std::vector<ClockFigures> clocks;
  /// For each read, the most frames from earlier pulses that the line must keep.
  std::vector<Frames> history;
  /// The ticks after which every clock has gained a whole number of frames and is at the same phase.
  Frames period = 1;
  /// From this tick on, start-up is over and the clocks only repeat.
  Frames steady_from = 0;
};

/// Runs the clocks through start-up and one period of the strides, with pulses of `pulse` ticks that may
/// begin at any tick.
Rehearsal rehearse(std::span<const Clock> clocks, Frames pulse, std::span<const LineRead> reads = {});

}  // namespace pl
