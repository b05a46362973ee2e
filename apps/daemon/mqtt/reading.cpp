#include "apps/daemon/mqtt/reading.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <span>

#include "apps/daemon/mqtt/plain_scanner.h"
#include "apps/io/table/dialect.h"
#include "apps/io/text.h"
#include "engine/error.h"

namespace pl {
namespace {

using Json = nlohmann::json;
using Names = std::vector<std::string>;

constexpr std::string_view kNameThem = "name the channels with --mqtt-channels";

/// Checked first, since each level costs the parser an allocation and the code below a call.
void check_depth(std::string_view text) {
  constexpr Index kDeepest = 16;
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
  }
}

Json parse_json(std::string_view text) try {
  check_depth(text);
  return Json::parse(text);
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

/// A member by its name, or by a path such as "accel.x" or "accel.0". Null if there is none.
const Json* find_member(const Json& json, std::string_view path) {
  if (json.is_object()) {
    if (const auto found = json.find(path); found != json.end()) return &*found;
  } else {
    const std::size_t index = parse_all<std::size_t>(path).value_or(json.size());
    if (json.is_array() && index < json.size()) return &json[index];
  }
  const std::size_t dot = path.rfind('.');
  const Json* parent = dot == std::string_view::npos ? nullptr : find_member(json, path.substr(0, dot));
  return parent == nullptr ? nullptr : find_member(*parent, path.substr(dot + 1));
}

bool is_bookkeeping(const std::string& name) {
  const std::string lower = lower_case(name);
  return lower == "start" || lower == "ts" || lower == "seq" || lower == "sequence" || lower == "id" ||
         is_time_heading(name);
}

/// Adds the paths of numbers that may be channels. Each number that is looked at spends one of `patience`.
void list_numbers(const Json& json, const std::string& prefix, Names& paths, Index& patience) {
  constexpr std::size_t kLongestPath = 200;
  for (const auto& member : json.items()) {
    if (prefix.size() + member.key().size() > kLongestPath) continue;
    const std::string path = prefix + member.key();
    if (member.value().is_structured()) list_numbers(member.value(), path + ".", paths, patience);
    if (!member.value().is_number()) continue;
    if (--patience < 0) throw Error("the object has far more numbers than a frame", kNameThem);
    if (json.is_array() || !is_bookkeeping(member.key())) paths.push_back(path);
  }
}

/// A key by which "ch2" sorts before "ch10".
std::string natural_order(std::string_view name) {
  constexpr std::string_view kDigits = "0123456789";
  std::string key;
  while (!name.empty()) {
    const std::size_t digits = std::min(name.find_first_not_of(kDigits), name.size());
    key += digits > 0 ? fmt::format("{:0>20}", name.substr(0, digits)) : lower_case(name.substr(0, 1));
    name.remove_prefix(std::max<std::size_t>(digits, 1));
  }
  return key;
}

/// The order of an object's members means nothing in JSON, so it is their names that decide.
Names choose_channels(const Json& object, Index count) {
  constexpr Index kMostExtras = 64;
  Names paths;
  Index patience = count + kMostExtras;
  list_numbers(object, "", paths, patience);
  std::vector<std::pair<std::string, std::string>> sorted;
  for (const std::string& path : paths) sorted.emplace_back(natural_order(path), path);
  std::sort(sorted.begin(), sorted.end());
  for (std::size_t i = 0; i < paths.size(); ++i) paths[i] = sorted[i].second;
  if (std::ssize(paths) == count) return paths;

  const auto is_there = [&](const std::string& name) { return std::count(paths.begin(), paths.end(), name); };
  for (const Names& usual : {Names{"value"}, Names{"x", "y", "z"}}) {
    if (std::ssize(usual) == count && std::all_of(usual.begin(), usual.end(), is_there)) return usual;
  }
  const std::span shown(paths.data(), std::min<std::size_t>(paths.size(), 12));
  throw Error(fmt::format("the object has {}{}, but a frame has {}", count_of(std::ssize(paths), "channel"),
                          paths.empty() ? "" : " (" + quoted_list(shown) + ")", count),
              std::ssize(paths) > count ? kNameThem : "send a number for each, or an array as 'frames'");
}

class FrameReader {
 public:
  FrameReader(const FrameFormat& format, Reading& reading)
      : format_(format), reading_(reading), axes_(without_unit_axes(format.type.shape)) {}

  void read_frames(const Json& json) {
    // Numbers side by side are frames only if a frame is one number.
    if (!json.is_array() || (!axes_.empty() && !json.empty() && json.front().is_number()))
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
    for (const std::string& name : channels) {
      const Json* value = find_member(object, name);
      if (value == nullptr || !value->is_number()) {
        throw Error(
            fmt::format("the channel '{}' is {}", name, value == nullptr ? "missing" : describe(*value)),
            fmt::format("send a number for it, or {}", kNameThem));
      }
      read_number(*value);
    }
  }

  /// `count` numbers, either flat or nested along `axes`. Axes of size 1 never matter.
  void read_array(const Json& json, std::span<const Index> axes, Index count) {
    if (json.is_array() && json.size() == 1) return read_array(json.front(), axes, count);
    if (axes.empty() && json.is_number()) return read_number(json);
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
  if (type != nullptr && (*type == "flush" || *type == "set")) return {.command = std::string(message)};

  Reading reading;
  if (const Json* start = find_member(json, "start")) reading.start = parse_start(*start);
  const Json* frames = find_member(json, "frames");
  FrameReader(format, reading).read_frames(frames != nullptr ? *frames : json);
  return reading;
}

}  // namespace pl
