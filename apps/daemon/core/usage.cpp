#include "apps/daemon/core/usage.h"

#include <algorithm>
#include <cmath>

namespace pl {
namespace {

constexpr double kTurnSeconds = 1e-3;
constexpr double kTurnBytes = 1 << 16;
constexpr double kMemorySeconds = 2;

/// For each frame of the first input.
double bytes_through(const std::vector<Port>& ports) {
  double bytes = 0;
  for (const Port& port : ports) bytes += port.ratio.value() * static_cast<double>(port.type.bytes());
  return bytes;
}

Frames longest_turn(const Plan& plan) {
  return std::max(plan.pulse, static_cast<Frames>(
                                  kTurnBytes / (bytes_through(plan.inputs) + bytes_through(plan.outputs))));
}

}  // namespace

Index reserved_bytes(const Plan& plan) {
  // Strings grow by doubling, and the recent input is trimmed only now and then.
  const double recent = 3 * static_cast<double>(input_to_keep(plan)) * bytes_through(plan.inputs);
  const double turn = 2 * static_cast<double>(longest_turn(plan)) *
                      (bytes_through(plan.inputs) + bytes_through(plan.outputs));
  return plan.stream_bytes + static_cast<Index>(recent + turn) + kQueuesOfAStream * kLeastQueueBytes;
}

void Usage::follow(const Plan& plan) {
  frames_a_turn_ = least_frames_ = plan.pulse;
  most_frames_ = longest_turn(plan);
}

void Usage::note_turn(Frames frames, double seconds, double latency) {
  load_ = load() + seconds / kMemorySeconds;
  last_turn_ = now();
  latency_ = std::lerp(latency_.value_or(latency), latency, 0.1);
  const double affordable = static_cast<double>(frames) * kTurnSeconds / std::max(seconds, 1e-9);
  frames_a_turn_ =
      std::clamp(std::min(static_cast<Frames>(affordable), 2 * frames_a_turn_), least_frames_, most_frames_);
}

double Usage::load() const { return load_ * std::exp(-seconds_between(last_turn_, now()) / kMemorySeconds); }

}  // namespace pl
