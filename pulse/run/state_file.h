#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pulse/run/saved_state.h"

// Saved state as bytes, with a version and a checksum. docs/saved-state.md gives the format.

namespace pl {

/// A file holds several streams if a mono pipeline ran once for each channel.
std::string encode_states(std::span<const SavedState> streams);
inline std::string encode_state(const SavedState& stream) { return encode_states({&stream, 1}); }

/// These throw an Error with the cause, to which the caller adds the place.
std::vector<SavedState> decode_states(std::string_view bytes);
SavedState decode_state(std::string_view bytes);

}  // namespace pl
