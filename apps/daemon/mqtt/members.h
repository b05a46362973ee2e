#pragma once

// Which members of a sensor's JSON object are its channels, and which is its clock.

#include <nlohmann/json_fwd.hpp>

#include "apps/daemon/mqtt/reading.h"

namespace pl {

constexpr std::string_view kNameTheChannels =
    "name the channels in the pipeline's input, or with --mqtt-channels";

/// A member by its name in any letter case, or by a path such as "accel.x" or "accel.0". Null if there is
/// none.
const nlohmann::json* find_member(const nlohmann::json& json, std::string_view path);

/// The same, or else the one member of that name in an inner object.
const nlohmann::json* find_channel(const nlohmann::json& object, const std::string& name);

/// The paths of `count` channels, each a number or a list of one for each frame. The order of an object's
/// members means nothing in JSON, so this throws an Error unless their names make it plain, as x, y, z or
/// ch1, ch2 do.
std::vector<std::string> choose_channels(const nlohmann::json& object, Index count);

/// The times of each member that is named as a time and is none of the `channels`, in a Reading's order.
std::vector<MessageClock> read_clocks(const nlohmann::json& object, const std::vector<std::string>& channels);

}  // namespace pl
