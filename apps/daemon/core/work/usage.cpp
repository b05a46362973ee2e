#include "apps/daemon/core/work/usage.h"

#include <algorithm>
#include <cmath>

namespace pl {
namespace {

constexpr double kTurnSeconds = 1e-3;
constexpr double kTurnBytes = 1 << 16;
/// In PulseWork's units. It takes a few milliseconds in a matrix product, and ten times that in a plain loop.
constexpr double kTurnWork = 1 << 26;
constexpr double kMemorySeconds = 2;

/// For each frame of the first input.
double bytes_through(const std::vector<Port>& ports) {
  double bytes = 0;
  for (const Port& port : ports) bytes += port.ratio.value() * static_cast<double>(port.type.bytes());
  return bytes;
}

double bytes_in_and_out(const Plan& plan) { return bytes_through(plan.inputs) + bytes_through(plan.outputs); }

Frames frames_in_turn_bytes(const Plan& plan) {
  return std::max(plan.pulse, static_cast<Frames>(kTurnBytes / bytes_in_and_out(plan)));
}

}  // namespace

Index reserved_bytes(const Plan& plan) {
  const Frames frames = frames_in_turn_bytes(plan);
  const auto blocks = static_cast<Index>(static_cast<double>(frames) * bytes_in_and_out(plan));
  return resumable_stream_bytes(plan, frames) + blocks + kQueuesOfAStream * kLeastQueueBytes;
}

double input_bytes_a_frame(const Plan& plan) { return bytes_through(plan.inputs); }

Frames longest_turn(const Served& served) {
  const auto pulses = static_cast<Frames>(std::max(kTurnWork / std::max(served.work.average, 1.0), 1.0));
  return std::min(frames_in_turn_bytes(*served.plan), pulses * served.plan->pulse);
}

void Usage::follow(const Served& served) {
  frames_a_turn_ = least_frames_ = served.plan->pulse;
  most_frames_ = longest_turn(served);
}

void Usage::note_turn(Frames frames, double seconds) {
  load_ = load() + seconds / kMemorySeconds;
  last_turn_ = now();
  const double affordable = static_cast<double>(frames) * kTurnSeconds / std::max(seconds, 1e-9);
  frames_a_turn_ =
      std::clamp(std::min(static_cast<Frames>(affordable), 2 * frames_a_turn_), least_frames_, most_frames_);
}

void Usage::note_latency(double seconds) { latency_ = std::lerp(latency_.value_or(seconds), seconds, 0.1); }

double Usage::load() const { return load_ * std::exp(-seconds_between(last_turn_, now()) / kMemorySeconds); }

}  // namespace pl
