#pragma once

// The broker retains a key's last `active` message even if the daemon that sent it was killed. The next
// daemon reads those back, and corrects each once it knows how the key is doing.

#include <string_view>

#include "apps/io/events/alarms.h"
#include "pulse/plan/plan.h"

namespace pl {

/// Whether the message says that any channel is active.
bool tells_of_alarm(std::string_view retained);

/// What takes a subscriber from that message to the alarms that are `open` at the input frame `position`.
std::vector<Activity> corrections_of(std::string_view retained, const Plan& plan, Index output,
                                     const Alarms::Open& open, Frames position);

}  // namespace pl
