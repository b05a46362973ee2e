#pragma once

// The text of a signal's results, {"start":120,"frames":[[0.1],[0.2]]}, joined and cut without being parsed.

#include <string>
#include <string_view>
#include <vector>

#include "apps/daemon/mqtt/publication.h"
#include "engine/op.h"

namespace pl {

/// `frames` is an array of flat arrays. `members` may be null.
std::string frames_message(Frames start, const StartMembers& members, std::string_view frames);
void append_frames(std::string& message, std::string_view frames);

/// Messages of at most `most_bytes` with the same frames. A single frame that is longer gets a message to
/// itself. Any other kind of message comes back whole.
std::vector<std::string> cut_frames_message(std::string_view message, const StartMembers& members,
                                            Index most_bytes);

}  // namespace pl
