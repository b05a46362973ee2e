#pragma once

#include "apps/cli/console.h"
#include "apps/io/card/sound_card.h"
#include "apps/live/live_player.h"

namespace pl {

/// What `live` says of itself on standard error.
class StatusLine {
 public:
  StatusLine(const SoundCard& card, LivePlayer& player) : card_(card), player_(player) {}

  /// On a terminal, redraws the levels, load, latency and dropouts. Elsewhere, warns of new dropouts.
  void update();
  /// Makes way for a line on standard output, until the next update.
  void wipe() { bar_.wipe(); }

  /// The time from input to result, and its parts.
  std::string latency() const;
  /// The totals of the whole run.
  std::string summary() const;

 private:
  void draw();
  Frames total_latency() const;

  const SoundCard& card_;
  LivePlayer& player_;
  ProgressBar bar_;
  /// The meters fall back slowly enough to be read.
  SoundLevels levels_;
  DropoutAlarm alarm_;
  /// The counters when the load was last measured.
  CardCounters measured_;
  double load_ = 0;
};

}  // namespace pl
