#include "apps/daemon/mqtt/reading.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <span>

#include "apps/daemon/mqtt/members.h"
#include "apps/daemon/mqtt/plain_scanner.h"
#include "apps/io/text.h"
#include "engine/error.h"

namespace pl {
namespace {

using Json = nlohmann::json;
using Names = std::vector<std::string>;

/// The text with null for each NaN, which JSON lacks and many sensors' libraries write. The depth is checked
/// too, since each level costs the parser an allocation and the code below a call.
std::string prepare_json(std::string_view text) {
  constexpr Index kDeepest = 16;
  std::string prepared;
  std::size_t copied = 0;
  Index depth = 0;
  bool is_in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '"') is_in_string = !is_in_string;
    if (letter == '\\') ++i;
    if (is_in_string) continue;
    if (letter == ']' || letter == '}') --depth;
    if ((letter == '[' || letter == '{') && ++depth > kDeepest)
      throw Error(fmt::format("the message is nested over {} deep", kDeepest), "send an array of frames");
    if (letter == 'N' && text.substr(i).starts_with("NaN")) {
      prepared.append(text.substr(copied, i - copied)).append("null");
      copied = i + 3;
    }
  }
  return prepared.append(text.substr(copied));
}

Json parse_json(std::string_view text) try {
  return Json::parse(prepare_json(text));
} catch (const Json::parse_error& fault) {
  throw Error(
      text.empty() ? "the message is empty" : fmt::format("the message is not JSON at byte {}", fault.byte),
      "send an array of frames, such as [[0.1, 0.2], [0.3, 0.4]]");
} catch (const Json::out_of_range&) {
  throw Error("a number is too large", "send finite numbers");
}

/// "a string", "an array of 2 values"
std::string describe(const Json& json) {
  if (json.is_array()) return "an array of " + count_of(std::ssize(json), "value");
  return fmt::format("{}{}", json.is_null() ? "" : json.is_object() ? "an " : "a ", json.type_name());
}

Frames parse_start(const Json& json) {
  const double start = json.is_number() ? json.get<double>() : -1;
  if (is_frame_number(start)) return static_cast<Frames>(start);
  throw Error("'start' is not the number of a frame", "give a whole number from 0, below 2^53");
}

class FrameReader {
 public:
  FrameReader(const FrameFormat& format, Reading& reading)
      : format_(format), reading_(reading), axes_(without_unit_axes(format.type.shape)) {}

  void read_frames(const Json& json) {
    // Numbers side by side are frames only if a frame is one number.
    if (!json.is_array() ||
        (!axes_.empty() && !json.empty() && (json.front().is_number() || json.front().is_null())))
      return read_frame(json);
    for (std::size_t i = 0; i < json.size(); ++i) {
      try {
        read_frame(json[i]);
      } catch (const Error& error) {
        throw error.within(fmt::format("frame {} of the message", i));
      }
    }
  }

 private:
  void read_frame(const Json& json) {
    json.is_object() ? read_object(json) : read_array(json, axes_, format_.type.size());
  }

  void read_object(const Json& object) {
    if (format_.channels.empty() && reading_.channels.empty())
      reading_.channels = choose_channels(object, format_.type.size());
    const Names& channels = format_.channels.empty() ? reading_.channels : format_.channels;
    if (std::ssize(channels) != format_.type.size()) {
      throw Error(fmt::format("a frame has {}, but the channels named are {}",
                              count_of(format_.type.size(), "value"), quoted_list(channels)),
                  "give --mqtt-channels one for each");
    }
    std::vector<const Json*> members;
    for (const std::string& name : channels) members.push_back(&channel_of(object, name));
    const auto length_of = [](const Json* member) { return member->is_array() ? member->size() : 1; };
    for (std::size_t c = 0; c < members.size(); ++c) {
      if (length_of(members[c]) == length_of(members.front())) continue;
      throw Error(fmt::format("the channel '{}' has {}, and '{}' has {}", channels.front(),
                              count_of(static_cast<Index>(length_of(members.front())), "value"), channels[c],
                              length_of(members[c])),
                  "send as many for each");
    }
    for (std::size_t t = 0; t < length_of(members.front()); ++t) {
      for (const Json* member : members) read_array(member->is_array() ? (*member)[t] : *member, {}, 1);
    }
    add_times(read_clocks(object, channels));
  }

  static const Json& channel_of(const Json& object, const std::string& name) {
    const Json* value = find_channel(object, name);
    if (value != nullptr && (value->is_number() || value->is_null() || value->is_array())) return *value;
    throw Error(fmt::format("the channel '{}' is {}", name, value == nullptr ? "missing" : describe(*value)),
                fmt::format("send a number for it, or {}", kNameTheChannels));
  }

  void add_times(std::vector<MessageClock> clocks) {
    std::vector<MessageClock>& known = reading_.clocks;
    if (known.empty()) {
      known = std::move(clocks);
      return;
    }
    for (MessageClock& clock : known) {
      const auto more = std::find_if(clocks.begin(), clocks.end(),
                                     [&](const MessageClock& its) { return its.name == clock.name; });
      if (more != clocks.end()) clock.times.insert(clock.times.end(), more->times.begin(), more->times.end());
    }
  }

  /// `count` numbers, either flat or nested along `axes`. Axes of size 1 never matter.
  void read_array(const Json& json, std::span<const Index> axes, Index count) {
    if (json.is_array() && json.size() == 1) return read_array(json.front(), axes, count);
    if (axes.empty() && json.is_number()) return read_number(json);
    if (axes.empty() && json.is_null()) return reading_.values.push_back(NAN);
    if (!json.is_array() || axes.empty() || (std::ssize(json) != count && std::ssize(json) != axes.front())) {
      throw Error(fmt::format("there is {} in place of {}", describe(json), count_of(count, "number")),
                  fmt::format("send an array of frames, each of shape {}", to_string(format_.type.shape)));
    }
    const std::span<const Index> inner = axes.subspan(std::ssize(json) == count ? axes.size() : 1);
    for (const Json& part : json) read_array(part, inner, count / std::ssize(json));
  }

  void read_number(const Json& json) {
    const double value = json.get<double>();
    // One infinity would stay in a filter's state for good.
    if (format_.type.dtype == DType::Float32 && std::abs(value) > std::numeric_limits<float>::max())
      throw Error(fmt::format("{} is too large for float32", value), "scale the signal down");
    reading_.values.push_back(value);
  }

  const FrameFormat& format_;
  Reading& reading_;
  Shape axes_;
};

}  // namespace

Reading parse_reading(std::string_view message, const FrameFormat& format) {
  if (std::ssize(message) > kLongestReading) {
    throw Error(fmt::format("the message is over the limit of {} MiB", kLongestReading >> 20),
                "send fewer frames at a time");
  }
  if (std::optional<Reading> plain = PlainScanner(message, format.type).scan()) return std::move(*plain);
  const Json json = parse_json(message);
  const Json* type = find_member(json, "type");
  if (type != nullptr && (*type == "flush" || *type == "set"))
    return {.command = std::string(message), .is_flush = *type == "flush"};

  Reading reading;
  if (const Json* start = find_member(json, "start")) reading.start = parse_start(*start);
  const Json* frames = find_member(json, "frames");
  FrameReader(format, reading).read_frames(frames != nullptr ? *frames : json);
  if (frames != nullptr && reading.clocks.empty()) reading.clocks = read_clocks(json, {});
  const Frames count = std::ssize(reading.values) / format.type.size();
  const auto misfits = [&](const MessageClock& clock) {
    return clock.times.size() > 1 && std::ssize(clock.times) != count;
  };
  if (!reading.clocks.empty() && misfits(reading.clocks.front())) {
    throw Error(fmt::format("the message has {} times for {}", reading.clocks.front().times.size(),
                            count_of(count, "frame")),
                "send one for the first frame, or one for each");
  }
  std::erase_if(reading.clocks, misfits);
  return reading;
}

}  // namespace pl
