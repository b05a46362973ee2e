#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/error.h"
#include "ops/events/detection.h"
#include "ops/spec/signal_attributes.h"

namespace pl {
namespace {

/// Finds local maxima that are high enough. Each is held for the refractory time, in case a higher one comes.
struct PeakDetector {
  static constexpr std::string_view kName = "peaks";
  static constexpr EventKind kKind = EventKind::Points;

  /// The share of the level that is left after a frame.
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

  std::optional<Event> next(State& state, Frames t, double x, double height, double share) const noexcept {
    state.level *= fade;
    if (t > 0 && x < state.previous && state.top_start > 0) {
      const bool is_low = state.previous < height || (share > 0 && state.previous < share * state.level);
      if (!is_low) consider(state, (state.top_start + t - 1) / 2, state.previous);
    }
    if (t > 0 && x != state.previous) state.top_start = x > state.previous ? t : 0;
    state.previous = x;
    return t >= state.clear ? finish(state) : std::nullopt;
  }

  std::optional<Event> finish(State& state) const noexcept {
    if (!state.holding) return std::nullopt;
    state.holding = false;
    return state.peak;
  }

  std::optional<Event> active(const State& /*state*/) const noexcept { return std::nullopt; }

  void consider(State& state, Frames at, double value) const {
    if (at < state.clear && !(state.holding && value > state.peak.value)) return;
    state.peak = {at, at, value};
    state.clear = at + refractory;
    state.holding = true;
    if (std::isfinite(value)) state.level = std::max(state.level, value);
  }
};

NodeId build_peaks(NodeRequest& request) {
  const double decay = request.get<double>("decay") * input_rate(request);
  const PeakDetector detector{.fade = decay == 0 ? 0 : std::exp(-1 / decay),
                              .refractory = read_seconds(request, "refractory")};
  const Threshold height = request.has("height") ? read_threshold(request, "height")
                                                 : Threshold{{-std::numeric_limits<double>::infinity()}};
  const Threshold share = read_threshold(request, "threshold");
  if (const double most = *std::max_element(share.values.begin(), share.values.end()); most > 1) {
    throw Error(fmt::format("'threshold' is {}, but it is a share of the recent peaks' height", most),
                "use 0 to 1, or 'height' for a fixed level");
  }
  return add_detection(request, detector, {height, share});
}

}  // namespace

void add_peaks_ops(std::vector<OpSpec>& table) {
  using enum AttributeKind;
  table.push_back(
      {.name = "peaks",
       .summary = "An event at each local maximum of each channel that is high enough, with its height as "
                  "the value.",
       .time_rule = "recurrent",
       .attributes =
           {{.name = "height", .kind = Numbers, .doc = "The least height of a peak.", .may_be_live = true},
            {.name = "threshold",
             .kind = Numbers,
             .doc = "The least height as a share of the recent peaks' level, from 0 to 1.",
             .fallback = "0",
             .minimum = 0,
             .may_be_live = true},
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
