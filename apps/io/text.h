#pragma once

#include <string>
#include <string_view>

#include "config/text.h"
#include "engine/shape.h"

namespace pl {

/// The text with each control character spelt out, so that a terminal shows it rather than obeys it.
std::string printable(std::string_view text);

/// Without the spaces at its ends, the no-break kind included.
std::string_view trimmed(std::string_view text);

/// "1 frame", "2 frames"
std::string count_of(Index count, std::string_view noun);
/// "48000 Hz", "31.25 Hz"
std::string format_rate(double rate);

}  // namespace pl
