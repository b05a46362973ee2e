#pragma once

#include "apps/offline/job_options.h"
#include "pulse/plan/plan.h"

namespace pl {

/// A change to a live parameter, written NAME=VALUE[@FRAME[+RAMP]].
struct Change {
  Index parameter;
  double value;
  /// A frame of the first input, counted from the start of the signal. Without one, where the run starts.
  std::optional<Frames> frame;
  Frames ramp = 0;
};

Change parse_change(std::string_view text, const Plan& plan);

/// Those of --set and --set-file, in the order of their frames.
std::vector<Change> read_changes(const JobOptions& options, const Plan& plan);

}  // namespace pl
