#include "api/pulse_choice.h"

#include <algorithm>

#include "pulse/plan/streamable.h"

namespace pl {

/// Frames as large as images gain nothing from a long pulse, and 64 of them might not fit in memory.
Frames default_pulse(const Graph& graph, const Timing& timing) {
  constexpr double kMostBytes = 64 << 20;
  Frames pulse = 64;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (timing.clock_of(id) == kNoClock) continue;
    const double bytes_a_frame =
        static_cast<double>(graph[id].type.bytes()) * std::min(timing.ratio(id).value(), 1.0);
    while (pulse > 1 && static_cast<double>(pulse) * bytes_a_frame > kMostBytes) pulse /= 2;
  }
  return pulse;
}

Frames long_pulse(const Graph& graph, Frames live_pulse, const Limits& limits) {
  constexpr double kMostFrames = 1 << 16;
  /// Of all the nodes together. A stream holds less, as nodes share their memory.
  constexpr double kMostBytes = 64 << 20;
  /// A run looks for Ctrl-C between pulses.
  constexpr double kMostMacs = 2e9;
  /// Delay lines take their part of a limit too.
  constexpr double kShareOfLimit = 1.0 / 8;

  // These count for each frame of the first input.
  double bytes = 0;
  double macs = 0;
  double most_frames = 1;
  Frames stride = 1;
  const Timing timing(graph);
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const Ratio ratio = timing.ratio(id);
    if (ratio.up == 0) continue;
    bytes += ratio.value() * static_cast<double>(node.type.bytes());
    if (node.op) macs += ratio.value() * node.op->macs(graph.types_of(node.inputs), node.type);
    most_frames = std::max(most_frames, ratio.value());
    stride = std::max(stride, ratio.down / ratio.up);
  }
  const auto share_of = [&](Limit limit) { return kShareOfLimit * static_cast<double>(limits[limit]); };
  const double longest =
      std::min({kMostFrames, std::min(kMostBytes, share_of(Limit::StreamMemory)) / (bytes + 1),
                kMostMacs / (macs + 1), share_of(Limit::PulseFrames) / most_frames});
  const Frames strides = std::min(live_pulse, static_cast<Frames>(longest) / stride);
  return std::max(live_pulse, strides > 0 ? strides * stride : static_cast<Frames>(longest));
}

}  // namespace pl
