#include "apps/daemon/mqtt/members.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <nlohmann/json.hpp>

#include "api/time_base/clock_steps.h"
#include "apps/io/table/cells.h"
#include "apps/io/text.h"
#include "engine/error.h"

namespace pl {
namespace {

using Member = nlohmann::json;
using Paths = std::vector<std::string>;

bool is_bookkeeping(const std::string& name) {
  const std::string lower = lower_case(name);
  return lower == "start" || lower == "seq" || lower == "sequence" || lower == "id" || is_time_heading(name);
}

/// Adds the paths of what may be channels: numbers, or with `as_lists` lists of them. Each spends one of
/// `patience`.
void list_channels(const Member& json, const std::string& prefix, bool as_lists, Paths& paths,
                   Index& patience) {
  constexpr std::size_t kLongestPath = 200;
  for (const auto& member : json.items()) {
    if (prefix.size() + member.key().size() > kLongestPath ||
        (json.is_object() && is_bookkeeping(member.key())))
      continue;
    const Member& value = member.value();
    const bool is_list =
        value.is_array() && !value.empty() && (value.front().is_number() || value.front().is_null());
    const std::string path = prefix + member.key();
    if (as_lists ? is_list : value.is_number()) {
      if (--patience < 0) throw Error("the object has far more numbers than a frame", kNameTheChannels);
      paths.push_back(path);
    } else if (as_lists ? value.is_object() : value.is_structured()) {
      list_channels(value, path + ".", as_lists, paths, patience);
    }
  }
}

/// Names that differ only in one place, by what stands there: "a?" has ax at 'x' and ay at 'y', "ch#" ch10
/// at 10.
using Family = std::map<Index, std::string>;

std::map<std::string, Family> families_of(const Paths& paths) {
  std::map<std::string, Family> families;
  for (const std::string& path : paths) {
    const std::string name = lower_case(path);
    for (std::size_t at = 0, end = 0; at < name.size(); at = end) {
      end = std::max(std::min(name.find_first_not_of("0123456789", at), name.size()), at + 1);
      const std::optional<Index> number = parse_all<Index>(name.substr(at, end - at));
      if (!number && !std::isalpha(static_cast<unsigned char>(name[at]))) continue;
      families[name.substr(0, at) + (number ? '#' : '?') + name.substr(end)][number.value_or(name[at])] =
          path;
    }
  }
  return families;
}

/// Numbers, axes, or letters that follow each other. With a w it may be a quaternion, which has two usual
/// orders.
bool has_plain_order(const std::string& pattern, const Family& family) {
  const Index first = family.begin()->first;
  const Index last = family.rbegin()->first;
  if (pattern.find('?') == std::string::npos || first >= 'x') return true;
  return last - first + 1 == std::ssize(family) && last < 'x';
}

/// The only set of so many that has a plain order, if there is one.
Paths plain_channels(const Paths& paths, Index count) {
  if (count == 1) return paths.size() == 1 ? paths : Paths{};
  std::vector<Paths> found;
  for (const auto& [pattern, family] : families_of(paths)) {
    if (std::ssize(family) != count || !has_plain_order(pattern, family)) continue;
    Paths& ordered = found.emplace_back();
    for (const auto& [place, path] : family) ordered.push_back(path);
    if (pattern == "?" && family.begin()->first == 'x') return ordered;
  }
  return found.size() == 1 ? found.front() : Paths{};
}

/// No times, unless the value is a time or a list of them.
MessageClock read_times(const std::string& name, const Member& value) {
  MessageClock clock{name};
  std::optional<double> unit = time_unit(name);
  for (const Member& item : value) {
    const std::optional<Timestamp> text =
        item.is_string() ? parse_timestamp(item.get_ref<const std::string&>()) : std::nullopt;
    if (value.is_object() || (!item.is_number() && !(text && text->has_date()))) return {};
    const double time = text ? text->seconds : item.get<double>();
    if (clock.times.empty()) {
      const std::optional<double> unix_unit = unix_time_unit(time);
      if (text) {
        unit = 1;
        clock.wall = text;
      } else if (unix_unit && unit.value_or(*unix_unit) == *unix_unit) {
        unit = unix_unit;
        clock.wall = {time * *unix_unit, Timestamp::Kind::Utc};
      }
    }
    clock.times.push_back(time * unit.value_or(1));
  }
  clock.has_unit = unit.has_value();
  return clock;
}

}  // namespace

const Member* find_member(const Member& json, std::string_view path) {
  if (json.is_object()) {
    if (const auto found = json.find(path); found != json.end()) return &*found;
    const std::string lower = lower_case(path);
    for (const auto& member : json.items()) {
      if (member.key().size() == lower.size() && lower_case(member.key()) == lower) return &member.value();
    }
  } else {
    const std::size_t index = parse_all<std::size_t>(path).value_or(json.size());
    if (json.is_array() && index < json.size()) return &json[index];
  }
  const std::size_t dot = path.rfind('.');
  const Member* parent = dot == std::string_view::npos ? nullptr : find_member(json, path.substr(0, dot));
  return parent == nullptr ? nullptr : find_member(*parent, path.substr(dot + 1));
}

const Member* find_channel(const Member& object, const std::string& name) {
  const Member* found = find_member(object, name);
  if (found != nullptr) return found;
  for (const Member& inner : object) {
    const Member* candidate = inner.is_object() ? find_member(inner, name) : nullptr;
    if (candidate != nullptr && found != nullptr)
      throw Error(fmt::format("several inner objects have a '{}'", name),
                  "give paths such as accel.x with --mqtt-channels");
    if (candidate != nullptr) found = candidate;
  }
  return found;
}

Paths choose_channels(const Member& object, Index count) {
  constexpr Index kMostExtras = 64;
  if (count == 1 && object.contains("value") && !object["value"].is_object()) return {"value"};
  Paths paths;
  for (const bool as_lists : {true, false}) {
    paths.clear();
    Index patience = count + kMostExtras;
    list_channels(object, "", as_lists, paths, patience);
    if (Paths plain = plain_channels(paths, count); !plain.empty()) return plain;
  }
  const std::span shown(paths.data(), std::min<std::size_t>(paths.size(), 12));
  if (std::ssize(paths) == count)
    throw Error(fmt::format("nothing shows the order of {}", quoted_list(shown)), kNameTheChannels);
  throw Error(
      fmt::format("the object has {}{}, but a frame has {}", count_of(std::ssize(paths), "channel"),
                  paths.empty() ? "" : " (" + quoted_list(shown) + ")", count),
      std::ssize(paths) > count ? kNameTheChannels : "send a number for each, or an array as 'frames'");
}

std::vector<MessageClock> read_clocks(const Member& object, const Paths& channels) {
  constexpr std::size_t kMostClocks = 8;
  std::vector<MessageClock> clocks;
  for (const auto& member : object.items()) {
    const auto is_this = [&](const std::string& channel) {
      return lower_case(channel) == lower_case(member.key());
    };
    if (!is_time_heading(member.key()) || std::any_of(channels.begin(), channels.end(), is_this)) continue;
    MessageClock clock = read_times(member.key(), member.value());
    if (!clock.times.empty()) clocks.push_back(std::move(clock));
  }
  // A sensor's own counter is usually steadier than a wall clock, which is set now and then. One with no unit
  // is the last resort.
  const auto rank = [](const MessageClock& clock) { return !clock.has_unit ? 2 : clock.wall ? 1 : 0; };
  std::stable_sort(clocks.begin(), clocks.end(),
                   [&](const MessageClock& a, const MessageClock& b) { return rank(a) < rank(b); });
  if (clocks.size() > kMostClocks) clocks.resize(kMostClocks);
  return clocks;
}

}  // namespace pl
