#include <algorithm>

#include "ops/events/detection.h"
#include "ops/spec/signal_attributes.h"

namespace pl {
namespace {

/// Finds stretches in which the signal is high. Short gaps are bridged first, and then short stretches
/// dropped.
struct SegmentDetector {
  static constexpr std::string_view kName = "segments";
  static constexpr EventKind kKind = EventKind::Spans;

  double on;
  double off;
  Frames least_duration;
  Frames least_gap;

  struct State {
    bool high;
    /// Whether `segment` has begun, and may yet go on.
    bool open;
    Event segment;
  };

  static bool accepts(const std::byte* saved) {
    const Event& segment = reinterpret_cast<const State*>(saved)->segment;
    return is_flag(saved[offsetof(State, high)]) && is_flag(saved[offsetof(State, open)]) &&
           are_frame_numbers({segment.start, segment.end});
  }

  std::optional<Event> next(State& state, Frames t, double x) const noexcept {
    state.high = x >= (state.high ? off : on);
    if (!state.high) return t + 1 - state.segment.end >= least_gap ? finish(state, t) : std::nullopt;
    if (!state.open) state.segment = {t, t, x};
    state.open = true;
    state.segment.end = t + 1;
    state.segment.value = std::max(state.segment.value, x);
    return std::nullopt;
  }

  std::optional<Event> finish(State& state, Frames /*length*/) const noexcept {
    if (!state.open) return std::nullopt;
    state.open = false;
    if (state.segment.end - state.segment.start < least_duration) return std::nullopt;
    return state.segment;
  }
};

NodeId build_segments(NodeRequest& request) {
  const double on = request.get<double>("on");
  const SegmentDetector detector{on, request.get_or("off", on), read_seconds(request, "min_duration"),
                                 read_seconds(request, "min_gap")};
  if (detector.off > on) {
    throw Error(fmt::format("'off' is {}, which is above 'on', {}", detector.off, on),
                "swap them; to find where the signal is low, put 'neg' before this node");
  }
  return request.add(make_detection(detector), request.inputs);
}

}  // namespace

void add_segments_ops(std::vector<OpSpec>& table) {
  using enum AttributeKind;
  table.push_back(
      {.name = "segments",
       .summary = "An event for each stretch in which the signal is high, with its maximum as the value.",
       .time_rule = "recurrent",
       .attributes = {{.name = "on",
                       .kind = Number,
                       .doc = "A segment begins where the signal reaches this.",
                       .required = true},
                      {.name = "off",
                       .kind = Number,
                       .doc = "It ends where the signal falls below this; by default `on`."},
                      {.name = "min_gap",
                       .kind = Number,
                       .doc = "Segments less than this many seconds apart are joined.",
                       .fallback = "0",
                       .minimum = 0},
                      {.name = "min_duration",
                       .kind = Number,
                       .doc = "Those then shorter than this many seconds are dropped.",
                       .fallback = "0",
                       .minimum = 0}},
       .build = build_segments});
}

}  // namespace pl
