#include "apps/offline/job.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "apps/io/interruption.h"
#include "apps/io/text.h"
#include "config/file_contents.h"
#include "engine/error.h"
#include "pulse/run/pieces.h"
#include "pulse/run/state_file.h"

namespace pl {
namespace {

/// Enough pulses that system calls cost nothing; few enough to stay in the cache, and to heed Ctrl-C soon.
Index block_pulses(const Plan& plan, Index channels) {
  constexpr Index kBlockBytes = Index{1} << 17;
  constexpr double kBlockMacs = 1e9;
  const auto affordable = static_cast<Index>(kBlockMacs / (plan.macs_per_pulse() + 1));
  return std::max<Index>(2, std::min(pulses_in(plan, kBlockBytes), affordable) / channels);
}

/// A block with a piece for each thread.
Index block_pulses_in_pieces(const Plan& plan, Index channels, Index pieces) {
  constexpr Index kMostBytes = Index{64} << 20;
  const Index piece = std::max(block_pulses(plan, 1), Pieces::usual_pulses(plan));
  return std::max<Index>(2, std::min(pieces * piece, pulses_in(plan, kMostBytes) / channels));
}

void copy_frames(const std::byte* source, Index source_step, std::byte* target, Index target_step,
                 Index bytes, Frames count) {
  // Most such frames are one float, and a copy of a fixed size needs no call.
  const auto copy = [&](auto size) {
    for (Frames t = 0; t < count; ++t) std::memcpy(target + t * target_step, source + t * source_step, size);
  };
  if (bytes == sizeof(float)) return copy(std::integral_constant<Index, sizeof(float)>{});
  copy(bytes);
}

/// The record of a saved state that holds JobStream::origin, if that is not zero.
constexpr const char* kOriginRecord = "origin";

void resume(const JobSetup& setup, std::vector<JobStream>& streams) {
  const std::vector<SavedState> saved =
      decode_states(read_file(setup.options.load_state, setup.options.pipeline.options.limits));
  if (saved.size() != streams.size()) {
    throw Error(fmt::format("it was saved from {}, and the input makes {}",
                            count_of(std::ssize(saved), "stream"), streams.size()),
                "resume on a file with as many channels as before");
  }
  for (std::size_t i = 0; i < streams.size(); ++i) {
    streams[i].restore(saved[i]);
    const auto origin = saved[i].records.find(kOriginRecord);
    if (origin != saved[i].records.end())
      streams[i].set_origin(std::clamp(origin->second.count, -(Frames{1} << 60), Frames{1} << 60));
  }
  const Frames position = streams.front().signal_position();
  for (const Change& change : setup.changes) {
    if (change.frame.value_or(position) >= position) continue;
    throw Error(
        fmt::format("the stream resumes at frame {}, after the change at frame {}", position, *change.frame),
        "count a change's frame from the start of the whole signal");
  }
}

std::vector<JobStream> open_streams(const JobSetup& setup, Index channels, bool is_in_pieces) {
  const Index pulses = is_in_pieces ? block_pulses_in_pieces(*setup.plan, channels, setup.pieces)
                                    : block_pulses(*setup.plan, channels);
  std::vector<JobStream> streams;
  for (Index channel = 0; channel < channels; ++channel)
    streams.emplace_back(setup.plan, pulses, setup.options, setup.changes);
  if (!setup.options.load_state.empty()) at_place(setup.options.load_state, [&] { resume(setup, streams); });
  return streams;
}

}  // namespace

Job::Job(JobSetup& setup, std::vector<NamedFile> files)
    : options_(setup.options),
      plan_(*setup.plan),
      sources_(open_sources(setup, std::move(files))),
      is_in_pieces_(sources_.channels < setup.pieces),
      streams_(open_streams(setup, sources_.channels, is_in_pieces_)),
      outputs_(setup, sources_, &streams_.front()),
      frames_read_(plan_.inputs.size()),
      is_in_part_(plan_.inputs.size()),
      resumed_at_(streams_.front().signal_position()) {
  earlier_non_finite_ = non_finite_count();
}

void Job::read() {
  for (Index input = 0; input < std::ssize(plan_.inputs); ++input) {
    const bool runs_low = std::all_of(streams_.begin(), streams_.end(), [&](JobStream& stream) {
      return !stream.has_ended(input) && stream.input(input).size() < plan_.inputs[input].most_frames;
    });
    if (!runs_low) continue;
    JobStream& first = streams_.front();
    do {
      at_place(sources_.signals[input].place, [&] { read_input(input); });
    } while (is_in_pieces_ && !first.has_ended(input) && first.input(input).room() > 0);
  }
}

bool Job::follow_parts(Index input) {
  const std::optional<Frames> part = sources_.signals[input].reader->next_part();
  if (part && is_in_part_[input]) {
    for (JobStream& stream : streams_) {
      stream.end_input(input);
      stream.end_part();
    }
    return false;
  }
  is_in_part_[input] = true;
  if (part && input == 0) {
    for (JobStream& stream : streams_) stream.set_origin(resumed_at_ + *part - stream.state().position());
    outputs_.begin_part(streams_.front().origin(), &streams_.front());
  }
  return true;
}

void Job::read_input(Index input) {
  if (!follow_parts(input)) return;
  const Port& port = plan_.inputs[input];
  const Index bytes = port.type.bytes();
  const Index channels = sources_.channels;
  Frames room = options_.realtime ? port.most_frames : INT64_MAX;
  for (JobStream& stream : streams_) {
    stream.input(input).compact();
    room = std::min(room, stream.input(input).room());
  }
  if (channels > 1) interleaved_.resize(room * channels * bytes);
  std::byte* block = channels > 1 ? interleaved_.data() : streams_.front().input(input).back();

  const Frames frames = sources_.signals[input].reader->read(port.type.dtype, block, room);
  outputs_.note_input(input, block, frames);
  for (Index channel = 0; channel < channels; ++channel) {
    FrameQueue& queue = streams_[channel].input(input);
    if (channels > 1)
      copy_frames(block + channel * bytes, channels * bytes, queue.back(), bytes, bytes, frames);
    queue.push(frames);
    if (frames == 0) streams_[channel].end_input(input);
  }
  frames_read_[input] += frames;
  if (options_.realtime) wait_for_real_time(input);
}

void Job::wait_for_real_time(Index input) const {
  wait_until(start_,
             static_cast<double>(frames_read_[input]) / sources_.rate_of(plan_.inputs[input]).value_or(1));
}

void Job::write() {
  if (options_.reading.strict) report_non_finite(sources_, non_finite_count(), /*strict=*/true, {});
  if (options_.reading.strict) report_incidents(sources_, incidents(), /*strict=*/true, {});
  for (Index output = 0; output < std::ssize(plan_.outputs); ++output) write_output(output);
  // A pipe has now had all the frames before a fault.
  if (incidents().fault) report_incidents(sources_, incidents(), /*strict=*/false, {});
  if (!std::all_of(streams_.begin(), streams_.end(), std::mem_fn(&JobStream::is_done))) return;
  if (streams_.front().is_ending_part()) {
    earlier_parts_ = incidents();
    const Index non_finite = non_finite_count();
    for (JobStream& stream : streams_) stream.restart();
    earlier_non_finite_ = -non_finite;
    is_in_part_.assign(is_in_part_.size(), false);
    has_parts_ = true;
    return;
  }
  if (!options_.save_state.empty()) {
    std::vector<SavedState> saved;
    for (JobStream& stream : streams_) {
      saved.push_back(stream.state().save());
      if (stream.origin() != 0) saved.back().records[kOriginRecord] = {stream.origin()};
    }
    outputs_.write_state(saved);
  }
  outputs_.commit();
  is_finished_ = true;
}

void Job::write_output(Index output) {
  const Index bytes = plan_.outputs[output].type.bytes();
  const Index channels = sources_.channels;
  Frames frames = INT64_MAX;
  for (JobStream& stream : streams_) frames = std::min(frames, stream.output(output).size());
  if (frames == 0) return;

  if (channels > 1) interleaved_.resize(frames * channels * bytes);
  for (Index channel = 0; channels > 1 && channel < channels; ++channel) {
    copy_frames(streams_[channel].output(output).front(), bytes, &interleaved_[channel * bytes],
                channels * bytes, bytes, frames);
  }
  outputs_.write(output, channels > 1 ? interleaved_.data() : streams_.front().output(output).front(),
                 frames);
  for (JobStream& stream : streams_) {
    stream.output(output).pop(frames);
    stream.output(output).compact();
  }
}

Index Job::non_finite_count() const {
  Index count = -earlier_non_finite_;
  for (const JobStream& stream : streams_) count += stream.state().non_finite_count();
  return count;
}

Incidents Job::incidents() const {
  Incidents all = earlier_parts_;
  for (const JobStream& stream : streams_) all.add(stream.state().incidents());
  return all;
}

std::string Job::describe_position() const {
  if (!sources_.rate) return count_of(frames_read_.front(), "frame");
  return fmt::format("{:.1f} s of signal", static_cast<double>(frames_read_.front()) / *sources_.rate);
}

void Job::report_what_was_left(const Warn& warn) const {
  const JobStream& stream = streams_.front();
  if (const Index changes = std::ssize(stream.changes_left()); changes > 0) {
    warn("--set", fmt::format("the input ends at frame {}, so {} came too late to take effect",
                              stream.signal_position(), count_of(changes, "change")));
  }
  for (Index input = 0; !options_.save_state.empty() && input < std::ssize(plan_.inputs); ++input) {
    const Frames unused = stream.input(input).size();
    if (unused == 0) continue;
    warn(sources_.signals[input].place,
         fmt::format("another input ended first, so only {} of this one went in; resume from there",
                     count_of(frames_read_[input] - unused, "frame")));
  }
}

void Job::report_warnings(const Warn& warn) const {
  for (const Source& source : sources_.signals) {
    for (const std::string& warning : source.reader->warnings()) warn(source.place, warning);
  }
  report_non_finite(sources_, non_finite_count(), /*strict=*/false, warn);
  report_incidents(sources_, incidents(), /*strict=*/false, warn);
  report_what_was_left(warn);

  const std::string& place = sources_.signals.front().place;
  const std::string length = count_of(frames_read_.front(), "frame");
  if (streams_.front().status() == StreamStatus::TooShort) {
    warn(place,
         fmt::format(
             "at {} the input is too short to pad by reflection, so frames are missing; give a longer one",
             length));
  } else if (options_.save_state.empty() && !has_parts_) {
    for (std::size_t output = 0; output < plan_.outputs.size(); ++output) {
      if (streams_.front().state().produced(static_cast<Index>(output)) > 0) continue;
      warn(place, fmt::format("at {} the input is too short, so output '{}' has no frames; give a longer one",
                              length, plan_.outputs[output].name));
    }
  }
  outputs_.report_warnings(warn);
}

}  // namespace pl
