#include "apps/reload/recent_input.h"

#include <numeric>

namespace pl {

Frames input_group(const Plan& plan) {
  Frames group = 1;
  for (const Port& port : plan.inputs) group = std::lcm(group, port.ratio.down);
  return group;
}

RecentInput::RecentInput(const Plan& plan, Frames start)
    : group_(input_group(plan)), start_(start), end_(start) {
  for (const Port& port : plan.inputs) tracks_.push_back({port.ratio, port.type.bytes()});
}

std::string_view RecentInput::bytes(Index input, Frames from, Frames to) const {
  const Track& track = tracks_[input];
  if (from >= to) return {};
  return std::string_view(track.bytes).substr(track.size_of(from - start_), track.size_of(to - from));
}

void RecentInput::append(std::span<const std::string> inputs) {
  for (std::size_t i = 0; i < tracks_.size(); ++i) tracks_[i].bytes += inputs[i];
  end_ += std::ssize(inputs.front()) / tracks_.front().frame_bytes;
}

void RecentInput::pad_back_to(Frames frame) {
  for (Track& track : tracks_) track.bytes.insert(0, track.size_of(start_ - frame), '\0');
  start_ = frame;
}

void RecentInput::forget_before(Frames frame) {
  const Frames spare = floor_div(frame - start_, group_) * group_;
  if (spare <= 0 || 2 * spare < end_ - frame) return;
  for (Track& track : tracks_) track.bytes.erase(0, track.size_of(spare));
  start_ += spare;
}

}  // namespace pl
