#pragma once

#include <optional>
#include <span>
#include <vector>

#include "pulse/time/clock.h"

namespace pl {

/// A step's or an output's claim on a line: its frame t reads on from frame window.start(t) of the line.
struct Claim {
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
};

struct Rehearsal {
  std::vector<ClockFigures> clocks;
  /// For each claim, the most frames from earlier pulses that the line must keep.
  std::vector<Frames> history;
  /// The ticks after which every clock has gained a whole number of frames and is at the same phase.
  Frames period = 1;
  /// By this tick, and one period more, the clocks have shown all that they will ever do.
  Frames settled = 0;
};

/// Runs the clocks through start-up and one period of the strides, with pulses of `pulse` ticks that may
/// begin at any tick.
Rehearsal rehearse(std::span<const Clock> clocks, Frames pulse, std::span<const Claim> claims = {});

}  // namespace pl
