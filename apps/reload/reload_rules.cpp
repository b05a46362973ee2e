#include "apps/reload/reload_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace pl {
namespace {

/// The time in which a node that starts from rest forgets that. It is ample for audio filters and recurrent
/// models, and at a sensor's low rate for its slower ones.
Frames decay_frames(const Plan& plan) {
  constexpr double kSeconds = 0.5;
  constexpr double kLeastFrames = 1024;
  constexpr double kMostBytes = 1 << 17;
  double frame_bytes = 0;
  for (const Port& port : plan.inputs)
    frame_bytes += port.ratio.value() * static_cast<double>(port.type.bytes());
  const double wanted = std::max(kSeconds * plan.inputs.front().rate.value_or(0), kLeastFrames);
  return static_cast<Frames>(std::min(wanted, kMostBytes / std::max(frame_bytes, 1.0)));
}

}  // namespace

std::string port_signature(const Plan& plan) {
  std::string signature;
  for (const auto* ports : {&plan.inputs, &plan.outputs}) {
    for (const Port& port : *ports) {
      signature += fmt::format("{} {} x{} {} Hz +{} e{},", to_string(port.type.dtype),
                               to_string(port.type.shape), to_string(port.ratio), port.rate.value_or(0),
                               port.lookahead.value_or(-1), static_cast<int>(port.events));
    }
    signature += ';';
  }
  return signature;
}

bool is_same_pipeline(const Plan& a, const Plan& b) {
  return a.identity == b.identity && a.parameters == b.parameters;
}

bool has_parameter(const Plan& plan, const std::string& name) {
  return std::any_of(plan.parameters.begin(), plan.parameters.end(),
                     [&](const GraphParameter& known) { return known.name == name; });
}

bool can_join_late(const Plan& plan) {
  return std::all_of(plan.outputs.begin(), plan.outputs.end(),
                     [](const Port& port) { return port.lookahead; });
}

Frames input_group(const Plan& plan) {
  Frames group = 1;
  for (const Port& port : plan.inputs) group = std::lcm(group, port.ratio.down);
  return group;
}

Frames warm_up_frames(const Plan& plan) {
  Frames lookahead = 0;
  for (const Port& port : plan.outputs) lookahead = std::max(lookahead, port.lookahead.value_or(0));
  return plan.receptive_field + lookahead + plan.period + decay_frames(plan);
}

Frames history_frames(const Plan& plan) {
  return round_up(warm_up_frames(plan) + plan.period, input_group(plan));
}

}  // namespace pl
