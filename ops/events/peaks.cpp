#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/events/detection.h"
#include "ops/spec/signal_attributes.h"

namespace pl {
namespace {

/// Finds local maxima that are high enough. Each is held for the refractory time, in case a higher one comes.
struct PeakDetector {
  static constexpr std::string_view kName = "peaks";
  static constexpr EventKind kKind = EventKind::Points;

  double height;
  /// The share of the level that a peak must reach, and the share of the level that is left after a frame.
  double threshold;
  double fade;
  Frames refractory;

  struct State {
    double previous;
    /// Where the signal last rose, if it has been flat since; otherwise zero.
    Frames top_start;
    /// The greatest of the earlier peaks, each faded by its age.
    double level;
    /// The last peak that was high enough, and the first frame that is clear of it.
    Event peak;
    Frames clear;
    bool holding;
  };

  static bool accepts(const std::byte* saved) {
    const State& state = *reinterpret_cast<const State*>(saved);
    return is_flag(saved[offsetof(State, holding)]) &&
           are_frame_numbers({state.top_start, state.peak.start, state.peak.end, state.clear});
  }

  std::optional<Event> next(State& state, Frames t, double x) const noexcept {
    state.level *= fade;
    if (t > 0 && x < state.previous && state.top_start > 0) {
      consider(state, (state.top_start + t - 1) / 2, state.previous);
    }
    if (t > 0 && x != state.previous) state.top_start = x > state.previous ? t : 0;
    state.previous = x;
    return t >= state.clear ? finish(state, t) : std::nullopt;
  }

  std::optional<Event> finish(State& state, Frames /*length*/) const noexcept {
    if (!state.holding) return std::nullopt;
    state.holding = false;
    return state.peak;
  }

  void consider(State& state, Frames at, double value) const {
    if (value < height || (threshold > 0 && value < threshold * state.level)) return;
    if (at < state.clear && !(state.holding && value > state.peak.value)) return;
    state.peak = {at, at, value};
    state.clear = at + refractory;
    state.holding = true;
    if (std::isfinite(value)) state.level = std::max(state.level, value);
  }
};

NodeId build_peaks(NodeRequest& request) {
  const double decay = request.get<double>("decay") * input_rate(request);
  const PeakDetector detector{.height = request.get_or("height", -std::numeric_limits<double>::infinity()),
                              .threshold = request.get<double>("threshold"),
                              .fade = decay == 0 ? 0 : std::exp(-1 / decay),
                              .refractory = read_seconds(request, "refractory")};
  if (detector.threshold > 1) {
    throw Error(
        fmt::format("'threshold' is {}, but it is a share of the recent peaks' height", detector.threshold),
        "use 0 to 1, or 'height' for a fixed level");
  }
  return request.add(make_detection(detector), request.inputs);
}

}  // namespace

void add_peaks_ops(std::vector<OpSpec>& table) {
  using enum AttributeKind;
  table.push_back(
      {.name = "peaks",
       .summary = "An event at each local maximum that is high enough, with its height as the value.",
       .time_rule = "recurrent",
       .attributes = {{.name = "height", .kind = Number, .doc = "The least height of a peak."},
                      {.name = "threshold",
                       .kind = Number,
                       .doc = "The least height as a share of the recent peaks' level, from 0 to 1.",
                       .fallback = "0",
                       .minimum = 0},
                      {.name = "decay",
                       .kind = Number,
                       .doc = "The time constant with which that level fades, in seconds.",
                       .fallback = "3",
                       .minimum = 0},
                      {.name = "refractory",
                       .kind = Number,
                       .doc = "Of two peaks less than this many seconds apart, only the higher counts.",
                       .fallback = "0",
                       .minimum = 0}},
       .build = build_peaks});
}

}  // namespace pl
