#include "apps/offline/alignment.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <numeric>
#include <utility>

#include "apps/io/text.h"
#include "engine/error.h"

namespace pl {
namespace {

/// One input. Frames pass from its reader through `pending`, until the other inputs have come as far, to
/// `ready`.
struct InputTrack {
  enum class Stop { None, Gap, End };
  struct Block {
    std::optional<Frames> begins_part;
    std::vector<double> values;
  };

  std::string place;
  std::unique_ptr<SignalReader> reader;
  Index width = 0;
  /// Time is counted in groups: the shortest span in which every input has a whole number of frames.
  Frames group = 1;

  std::vector<double> pending;
  Frames start = 0;
  Stop stop = Stop::None;
  /// Whether the reader's next frame may begin a part without ending one.
  bool is_between_parts = true;
  std::deque<Block> ready;
  std::optional<Frames> next_part;
  Frames left_out = 0;

  Frames end() const { return start + std::ssize(pending) / width; }
  Index last_group() const { return stop == Stop::End ? INT64_MAX : floor_div(end(), group); }

  void read() {
    const std::optional<Frames> part = reader->next_part();
    if (part && !is_between_parts) {
      stop = Stop::Gap;
      return;
    }
    if (part) start = *part;
    is_between_parts = false;
    const Frames most = 1 + 4096 / width;
    const Index used = std::ssize(pending);
    pending.resize(used + most * width);
    const Frames count = reader->read(DType::Float64, reinterpret_cast<std::byte*>(&pending[used]), most);
    pending.resize(used + count * width);
    if (count == 0) stop = Stop::End;
  }

  std::vector<double> take_before(Frames frame) {
    const Frames count = std::clamp(frame, start, end()) - start;
    std::vector<double> taken(pending.begin(), pending.begin() + count * width);
    pending.erase(pending.begin(), pending.begin() + count * width);
    start += count;
    return taken;
  }

  void leave_out_before(Frames frame) { left_out += std::ssize(take_before(frame)) / width; }

  void hold_back_to(Frames frame) {
    std::vector<double> held;
    for (; start > frame; --start) held.insert(held.end(), pending.begin(), pending.begin() + width);
    pending.insert(pending.begin(), held.begin(), held.end());
  }
};

class Alignment {
 public:
  Alignment(std::vector<InputTrack> tracks, Index longest_gap)
      : tracks_(std::move(tracks)), longest_gap_(longest_gap) {}

  InputTrack& track(Index input) { return tracks_[input]; }

  /// Goes on until this input has frames ready, or has no more.
  InputTrack& prepare(Index input) {
    InputTrack& wanted = tracks_[input];
    const auto is_used_up = [&] { return wanted.stop == InputTrack::Stop::End && wanted.pending.empty(); };
    while (wanted.ready.empty() && !is_finished_ && !is_used_up())
      is_in_part_ ? advance(input) : begin_part(input);
    return wanted;
  }

 private:
  /// The caller names the file of the input that it asked for.
  void read(InputTrack& track, Index asked) {
    &track == &tracks_[asked] ? track.read() : at_place("beside " + track.place, [&] { track.read(); });
  }

  void begin_part(Index asked) {
    Index earliest = INT64_MAX;
    Index latest = INT64_MIN;
    for (InputTrack& track : tracks_) {
      while (track.pending.empty() && track.stop != InputTrack::Stop::End) {
        if (std::exchange(track.stop, InputTrack::Stop::None) == InputTrack::Stop::Gap)
          track.is_between_parts = true;
        read(track, asked);
      }
      if (track.pending.empty()) return finish(track);
      earliest = std::min(earliest, floor_div(track.start, track.group));
      latest = std::max(latest, ceil_div(track.start, track.group));
    }
    const Index first =
        std::exchange(is_at_start_, false) && latest - earliest <= longest_gap_ + 1 ? earliest : latest;
    for (InputTrack& track : tracks_) track.leave_out_before(first * track.group);
    if (std::any_of(tracks_.begin(), tracks_.end(), [](auto& track) { return track.pending.empty(); }))
      return;
    for (InputTrack& track : tracks_) {
      track.hold_back_to(first * track.group);
      track.next_part = track.start;
    }
    is_in_part_ = has_parts_ = true;
  }

  void advance(Index asked) {
    const auto is_behind = [](const InputTrack& a, const InputTrack& b) {
      return a.last_group() < b.last_group();
    };
    InputTrack& slowest = *std::min_element(tracks_.begin(), tracks_.end(), is_behind);
    const Index reach = slowest.last_group();
    bool has_moved = false;
    for (InputTrack& track : tracks_) {
      std::vector<double> values = track.take_before(reach == INT64_MAX ? reach : reach * track.group);
      if (values.empty()) continue;
      track.ready.push_back({std::exchange(track.next_part, std::nullopt), std::move(values)});
      has_moved = true;
    }
    if (has_moved) return;
    if (slowest.stop == InputTrack::Stop::None) return read(slowest, asked);
    slowest.leave_out_before(INT64_MAX);
    is_in_part_ = false;
  }

  void finish(const InputTrack& ended) {
    is_finished_ = true;
    if (!has_parts_ && !is_at_start_) {
      throw Error(fmt::format("{} ends before another input's times begin", ended.place),
                  "give files from one clock, or add --clock none to start them together");
    }
    for (InputTrack& track : tracks_) track.leave_out_before(INT64_MAX);
  }

  std::vector<InputTrack> tracks_;
  /// In groups.
  Index longest_gap_;
  bool is_at_start_ = true;
  bool is_in_part_ = false;
  bool has_parts_ = false;
  bool is_finished_ = false;
};

class AlignedReader final : public SignalReader {
 public:
  AlignedReader(std::shared_ptr<Alignment> alignment, Index input, std::optional<Timestamp> start)
      : alignment_(std::move(alignment)), input_(input) {
    info_ = alignment_->track(input).reader->info();
    info_.frames.reset();
    info_.start = start;
  }

  std::optional<Frames> next_part() override {
    const InputTrack& track = alignment_->prepare(input_);
    return track.ready.empty() ? std::nullopt : track.ready.front().begins_part;
  }

  Frames read(DType dtype, std::byte* target, Frames most) override {
    InputTrack& track = alignment_->prepare(input_);
    if (track.ready.empty()) return 0;
    track.ready.front().begins_part.reset();
    std::vector<double>& values = track.ready.front().values;
    const Frames count = std::min(most, std::ssize(values) / track.width);
    const auto end = values.begin() + count * track.width;
    with_type(dtype, [&]<class T>(T) {
      std::transform(values.begin(), end, reinterpret_cast<T*>(target),
                     [](double value) { return static_cast<T>(value); });
    });
    values.erase(values.begin(), end);
    if (values.empty()) track.ready.pop_front();
    return count;
  }

  std::optional<double> progress() const override { return alignment_->track(input_).reader->progress(); }

  std::vector<std::string> warnings() const override {
    const InputTrack& track = alignment_->track(input_);
    std::vector<std::string> found = track.reader->warnings();
    if (track.left_out >= track.group)
      found.push_back(
          "it has frames at times when another input has none, and those were left out; raise --max-gap to "
          "bridge more");
    return found;
  }

 private:
  std::shared_ptr<Alignment> alignment_;
  Index input_;
};

}  // namespace

void align_inputs(const Plan& plan, Sources& sources, const GapRule& gaps) {
  std::optional<Timestamp> earliest;
  for (const Source& source : sources.signals) {
    const std::optional<Timestamp>& start = source.reader->info().start;
    if (start && (!earliest || start->seconds < earliest->seconds)) earliest = start;
  }
  if (!earliest || sources.signals.size() < 2) return;

  Frames group = 1;
  for (const Port& port : plan.inputs) group = std::lcm(group, port.ratio.down);
  std::vector<InputTrack> tracks;
  for (std::size_t input = 0; input < plan.inputs.size(); ++input) {
    Source& source = sources.signals[input];
    source.reader->count_from(*earliest);
    const Index width = element_count(source.reader->info().shape);
    tracks.push_back(
        {source.place, std::move(source.reader), width, plan.inputs[input].ratio.floor_of(group)});
  }
  const auto alignment =
      std::make_shared<Alignment>(std::move(tracks), gaps.longest_at(sources.rate) / group);
  for (Index input = 0; input < std::ssize(plan.inputs); ++input)
    sources.signals[input].reader = std::make_unique<AlignedReader>(alignment, input, earliest);
}

}  // namespace pl
