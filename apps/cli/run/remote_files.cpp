#include "apps/cli/run/remote_files.h"

#include <algorithm>
#include <utility>

#include "apps/reload/reload_rules.h"
#include "engine/error.h"

namespace pl {

RemoteFeed::Block RemoteFeed::read(Frames most) {
  const Frames group = input_group(plan_);
  const Index channels = sources_.channels;
  const Index count = std::ssize(plan_.inputs);
  const auto group_bytes = [&](Index input) {
    return plan_.inputs[input].ratio.floor_of(group) * plan_.inputs[input].type.bytes() * channels;
  };

  const Index wanted = ceil_div(most, group);
  Index groups = wanted;
  std::optional<Frames> origin;
  is_in_part_.resize(count);
  for (Index input = 0; input < count; ++input) {
    std::string& spare = spare_[input];
    const Source& source = sources_.signals[input];
    const Index frame_bytes = plan_.inputs[input].type.bytes() * channels;
    for (Frames got = 1; got > 0 && std::ssize(spare) < group_bytes(input);) {
      const Index used = std::ssize(spare);
      spare.resize(wanted * group_bytes(input));
      got = at_place(source.place, [&]() -> Frames {
        const std::optional<Frames> part = source.reader->next_part();
        if (part && is_in_part_[input]) {
          is_at_gap_ = true;
          return 0;
        }
        if (part && input == 0) origin = part;
        is_in_part_[input] = true;
        return source.reader->read(DType::Float32, reinterpret_cast<std::byte*>(&spare[used]),
                                   (std::ssize(spare) - used) / frame_bytes);
      });
      spare.resize(used + got * frame_bytes);
    }
    groups = std::min(groups, std::ssize(spare) / group_bytes(input));
  }

  Block block{.frames = groups * group, .channels = std::vector<std::string>(channels)};
  block.origin = origin;
  for (Index input = 0; input < count; ++input) {
    block.inputs.push_back(spare_[input].substr(0, groups * group_bytes(input)));
    spare_[input].erase(0, block.inputs.back().size());
  }
  for (Index g = 0; g < groups; ++g) {
    for (Index input = 0; input < count; ++input) {
      const Index bytes = plan_.inputs[input].type.bytes();
      for (Index i = 0; i < group_bytes(input) / bytes; ++i) {
        block.channels[i % channels].append(block.inputs[input], g * group_bytes(input) + i * bytes, bytes);
      }
    }
  }
  return block;
}

bool RemoteFeed::cross_gap() {
  if (is_at_gap_) is_in_part_.clear();
  return std::exchange(is_at_gap_, false);
}

bool RemoteFeed::has_spare() const {
  return std::any_of(spare_.begin(), spare_.end(), [](const std::string& spare) { return !spare.empty(); });
}

RemoteResults::RemoteResults(const Plan& plan, Index channels, JobOutputs& outputs)
    : plan_(plan),
      outputs_(outputs),
      tracks_(plan.outputs.size(), std::vector<Track>(channels)),
      written_(plan.outputs.size()) {}

void RemoteResults::add(Index channel, const OutputBlock& block) {
  constexpr Frames kMostAtOnce = 4096;
  std::vector<Track>& tracks = tracks_.at(block.output);
  tracks[channel].known = block.end;
  tracks[channel].bytes += block.frames.bytes();
  tracks[channel].events.insert(tracks[channel].events.end(), block.events.begin(), block.events.end());

  const Port& port = plan_.outputs[block.output];
  const Index bytes = port.type.bytes();
  const Index channels = std::ssize(tracks);
  Frames known = INT64_MAX;
  for (const Track& track : tracks) known = std::min(known, track.known);
  for (Frames& written = written_[block.output]; written < known;) {
    const Frames count = std::min(known - written, kMostAtOnce);
    const Buffer frames(count * channels * bytes);
    for (Index c = 0; c < channels; ++c) {
      Track& track = tracks[c];
      const auto place_of = [&](Frames t) { return frames.data() + (t * channels + c) * bytes; };
      for (Frames t = 0; t < std::min(count, std::ssize(track.bytes) / bytes); ++t)
        std::memcpy(place_of(t), &track.bytes[t * bytes], bytes);
      track.bytes.erase(0, count * bytes);
      for (; !track.events.empty() && track.events.front().at < written + count; track.events.pop_front()) {
        const ReportedEvent& found = track.events.front();
        if (found.at >= written)
          write_event(
              found.event, found.at,
              reinterpret_cast<float*>(place_of(found.at - written)) + found.channel * kEventFrameSize);
      }
    }
    outputs_.write(block.output, frames.data(), count);
    written += count;
  }
}

}  // namespace pl
