#pragma once

#include <optional>

#include "pulse/plan/events.h"
#include "pulse/plan/step.h"

namespace pl {

/// A step whose frames tell of events. A frame tells of a segment only once it is over, which for an alarm is
/// too late, so the segments that are still going on are read from the step's state.
class DetectorStep : public Step {
 public:
  /// The segment that has lasted its `min_duration` on this channel and has not yet been told, with its end
  /// and its maximum so far.
  virtual std::optional<Event> active(const std::byte* state, Index channel) const noexcept = 0;
};

}  // namespace pl
