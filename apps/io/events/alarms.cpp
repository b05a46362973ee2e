#include "apps/io/events/alarms.h"

#include "apps/io/json_output.h"

namespace pl {

std::string format_activity(const Activity& activity, const SignalLayout& output, Frames origin) {
  const auto name = [&](Index channel) {
    return output.labels.empty() ? Json(channel) : Json(output.labels[channel]);
  };
  const double seconds = output.seconds(origin, activity.frame);
  Json json = {{"type", "active"},
               {"output", output.name},
               {"active", activity.is_active},
               {"frame", origin + output.ratio.inverse().floor_of(activity.frame)},
               {"time", seconds}};
  if (output.type.size() > kEventFrameSize) {
    json["channel"] = name(activity.channel);
    json["channels"] = Json::array();
    for (const Index channel : activity.channels) json["channels"].push_back(name(channel));
  }
  if (output.start) json["timestamp"] = format_timestamp(output.start->after(seconds));
  return dump_json(json);
}

void Alarms::change(const Key& key, bool is_active, Frames frame) {
  if (is_active) {
    open_[key] = frame;
  } else {
    open_.erase(key);
    ends_[key] = frame;
  }
  Activity& activity = changes_.emplace_back(Activity{key.first, key.second, is_active, frame});
  for (const auto& [its, start] : open_) {
    if (its.first == key.first) activity.channels.push_back(its.second);
  }
}

void Alarms::note_event(const Key& key, const Event& segment) {
  const auto told = open_.find(key);
  if (told == open_.end()) {
    change(key, true, segment.start);
  } else if (told->second >= segment.end) {
    return;  // A look has already seen the next one.
  }
  change(key, false, segment.end);
}

void Alarms::note_open(const Open& open) {
  for (const auto& [key, start] : open) {
    const auto end = ends_.find(key);
    if (!open_.contains(key) && (end == ends_.end() || start >= end->second)) change(key, true, start);
  }
}

void Alarms::end_others(const Open& open, const std::vector<Frames>& ends) {
  for (const auto& [key, start] : Open(open_)) {
    if (!open.contains(key)) change(key, false, ends[key.first]);
  }
  ends_.clear();
}

}  // namespace pl
