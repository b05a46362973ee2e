#pragma once

#include <string>
#include <string_view>

#include "engine/shape.h"

namespace pl {

/// Changes only ASCII letters.
std::string lower_case(std::string_view text);

/// The text with each control character spelt out, so that a terminal shows it rather than obeys it.
std::string printable(std::string_view text);

/// "1 frame", "2 frames"
std::string count_of(Index count, std::string_view noun);

}  // namespace pl
