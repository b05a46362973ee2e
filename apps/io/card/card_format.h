#pragma once

#include "pulse/plan/plan.h"

namespace pl {

/// How long frames wait in a ring: a card's input for a reload or a busy pipeline, and results for a printer.
constexpr double kRingSeconds = 30;

/// What a sound card's callback gets and gives.
struct CardFormat {
  double rate = 0;
  /// The frames in each call.
  Frames block = 0;
  /// Channels. There may be no outputs.
  Index inputs = 0;
  Index outputs = 0;

  Frames ring_frames() const { return static_cast<Frames>(kRingSeconds * rate) + 8 * block; }
};

}  // namespace pl
