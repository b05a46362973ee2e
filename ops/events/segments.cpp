#include <fmt/format.h>

#include <algorithm>

#include "engine/error.h"
#include "ops/events/detection.h"
#include "ops/spec/signal_attributes.h"

namespace pl {
namespace {

/// Finds stretches in which the signal is high. Short gaps are bridged first, then short stretches are
/// dropped, and then long ones are cut.
struct SegmentDetector {
  static constexpr std::string_view kName = "segments";
  static constexpr EventKind kKind = EventKind::Spans;

  Frames least_duration;
  Frames most_duration;
  Frames least_gap;

  struct State {
    bool high;
    /// Whether `segment` has begun, and may yet go on.
    bool open;
    /// Whether it is the rest of a stretch that was cut, and so counts however short it is.
    bool follows_cut;
    Event segment;
  };

  static bool accepts(const std::byte* saved) {
    const Event& segment = reinterpret_cast<const State*>(saved)->segment;
    return is_flag(saved[offsetof(State, high)]) && is_flag(saved[offsetof(State, open)]) &&
           is_flag(saved[offsetof(State, follows_cut)]) && are_frame_numbers({segment.start, segment.end});
  }

  std::optional<Event> next(State& state, Frames t, double x, double on, double off) const noexcept {
    // A live `on` may be turned down below `off`.
    state.high = x >= (state.high ? std::min(on, off) : on);
    if (!state.high) return t + 1 - state.segment.end >= least_gap ? finish(state) : std::nullopt;

    const bool cuts = state.open && t - state.segment.start >= most_duration;
    const std::optional<Event> told = cuts ? std::optional(state.segment) : std::nullopt;
    if (cuts || !state.open) {
      state.segment = {t, t, x};
      state.open = true;
      state.follows_cut = cuts;
    }
    state.segment.end = t + 1;
    state.segment.value = std::max(state.segment.value, x);
    return told;
  }

  std::optional<Event> finish(State& state) const noexcept {
    const std::optional<Event> told = active(state);
    state.open = false;
    return told;
  }

  std::optional<Event> active(const State& state) const noexcept {
    if (!state.open) return std::nullopt;
    const bool counts = state.follows_cut || state.segment.end - state.segment.start >= least_duration;
    return counts ? std::optional(state.segment) : std::nullopt;
  }
};

NodeId build_segments(NodeRequest& request) {
  const SegmentDetector detector{
      .least_duration = read_seconds(request, "min_duration"),
      .most_duration = request.has("max_duration") ? read_seconds(request, "max_duration") : INT64_MAX,
      .least_gap = read_seconds(request, "min_gap")};
  if (detector.most_duration < std::max<Frames>(detector.least_duration, 1)) {
    throw Error(fmt::format("'max_duration' is {} s", request.get<double>("max_duration")),
                "give at least 'min_duration', and at least one frame");
  }
  const Threshold on = read_threshold(request, "on");
  const Threshold off = request.has("off") ? read_threshold(request, "off") : on;
  for (Index channel = 0; channel < std::max(std::ssize(on.values), std::ssize(off.values)); ++channel) {
    if (off.written(channel) <= on.written(channel)) continue;
    throw Error(
        fmt::format("'off' is {}, which is above 'on', {}", off.written(channel), on.written(channel)),
        "swap them; to find where the signal is low, put 'neg' before this node");
  }
  return add_detection(request, detector, {on, off});
}

}  // namespace

void add_segments_ops(std::vector<OpSpec>& table) {
  using enum AttributeKind;
  table.push_back(
      {.name = "segments",
       .summary = "An event for each stretch in which a channel is high, with its maximum as the value.",
       .time_rule = "recurrent",
       .attributes = {{.name = "on",
                       .kind = Numbers,
                       .doc = "A segment begins where the signal reaches this.",
                       .required = true,
                       .may_be_live = true},
                      {.name = "off",
                       .kind = Numbers,
                       .doc = "It ends where the signal falls below this; by default `on`.",
                       .may_be_live = true},
                      {.name = "min_gap",
                       .kind = Number,
                       .doc = "Segments less than this many seconds apart are joined.",
                       .fallback = "0",
                       .minimum = 0},
                      {.name = "min_duration",
                       .kind = Number,
                       .doc = "Those then shorter than this many seconds are dropped.",
                       .fallback = "0",
                       .minimum = 0},
                      {.name = "max_duration",
                       .kind = Number,
                       .doc = "After this many seconds a segment ends, and another begins.",
                       .minimum = 0}},
       .build = build_segments});
}

}  // namespace pl
