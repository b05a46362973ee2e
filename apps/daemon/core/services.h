#pragma once

#include "apps/daemon/core/disk/checkpoints.h"
#include "apps/daemon/core/disk/recorder.h"
#include "apps/daemon/core/memory_budget.h"
#include "apps/daemon/core/work/workers.h"
#include "apps/daemon/serve_options.h"

namespace pl {

class LiveStream;

/// What all streams share.
struct Services {
  Services(EventLoop& loop, const ServeOptions& serve_options, MemoryBudget budget);

  /// Logs a fault of the daemon's own work, and counts it.
  void report(const Refusal& refusal);

  /// Calls `slice` on the warmer's thread, with the seconds that it may take, until it returns true, and then
  /// `done`. Other warm-ups get their slices in between. It ends in silence once `is_wanted` is false.
  void warm_up(const std::function<bool(double)>& slice, const std::function<bool()>& is_wanted,
               const Task& done, const OnRefusal& refused);

  const ServeOptions& options;
  MemoryBudget memory;
  Metrics metrics;
  /// Null without --state, and without --record.
  std::unique_ptr<Checkpoints> checkpoints;
  std::unique_ptr<Recorder> recorder;
  TaskQueue warmer;
  Workers workers;
  /// What each queue of each stream may hold at present.
  Index queue_bytes = kMebibyte;
  bool has_lost_state = false;
  std::function<void(const LiveStream&)> on_gone;
};

}  // namespace pl
