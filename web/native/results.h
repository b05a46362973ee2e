#pragma once

// What a stream and an audio node both tell JavaScript.

#include <string>

#include "pulse/plan/plan.h"

namespace pl::web {

/// JSON, as the properties of a Pipeline in index.d.ts.
std::string describe(const Plan& plan);

/// Adds [start, end, value, channel] as float64, with the times in frames of the first input.
void append_event(std::string& bytes, const Port& port, Index channel, const Event& event);

/// The bytes of `count` frames of a signal, or else the events that they tell of. The first is number
/// `first`.
std::string encode_frames(const Port& port, DType dtype, const std::byte* frames, Frames first, Frames count);

}  // namespace pl::web
