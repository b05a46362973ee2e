#include "apps/reload/succession.h"

#include <fmt/format.h>

#include <algorithm>

namespace pl {
namespace {

Frames frames_in(double seconds, const Plan& plan) {
  return static_cast<Frames>(std::min(seconds * plan.inputs.front().rate.value_or(0), 1e9));
}

/// Ample for audio filters and recurrent models, and at a sensor's low rate for its slower ones.
Frames settling_time(const Plan& plan) {
  constexpr double kMostBytes = 1 << 17;
  double frame_bytes = 0;
  for (const Port& port : plan.inputs)
    frame_bytes += port.ratio.value() * static_cast<double>(port.type.bytes());
  return std::min(std::max<Frames>(frames_in(0.5, plan), 1024),
                  static_cast<Frames>(kMostBytes / frame_bytes));
}

Frames reach(const Plan& plan) {
  Frames lookahead = 0;
  for (const Port& port : plan.outputs) lookahead = std::max(lookahead, port.lookahead.value_or(0));
  return plan.receptive_field + lookahead + plan.period;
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
  const auto is_same = [](const GraphParameter& one, const GraphParameter& other) {
    return one.value == other.value;
  };
  return a.identity == b.identity && std::equal(a.parameters.begin(), a.parameters.end(),
                                                b.parameters.begin(), b.parameters.end(), is_same);
}

bool can_join_late(const Plan& plan) {
  return std::all_of(plan.outputs.begin(), plan.outputs.end(),
                     [](const Port& port) { return port.lookahead; });
}

Frames lead_in(const Plan& plan) { return reach(plan) + (plan.forgets ? 0 : settling_time(plan)); }

Frames input_to_keep(const Plan& plan) { return reach(plan) + settling_time(plan) + plan.period; }

Frames fade_length(const Plan& plan) { return std::max<Frames>(frames_in(0.02, plan), 16); }

void crossfade(const FrameType& type, std::string_view before, std::string& after, Frames done,
               Frames length) {
  with_type(type.dtype, [&]<class T>(T) {
    const auto* from = reinterpret_cast<const T*>(before.data());
    auto* to = reinterpret_cast<T*>(after.data());
    const Index size = type.size();
    for (Index i = 0; i < std::ssize(before) / Index{sizeof(T)}; ++i) {
      const Frames step = done + i / size + 1;
      // In this form, frames on which both agree come through untouched.
      to[i] = from[i] + (to[i] - from[i]) * (static_cast<T>(step) / static_cast<T>(length + 1));
    }
  });
}

void Warmup::run() {
  Batch batch(leg->plan());
  Leg* const legs[] = {leg.get()};
  leg->offer(input, input.end(), /*last=*/false);
  push_legs(batch, legs);
  for (Index output = 0; output < std::ssize(wanted); ++output) leg->drop_before(output, wanted[output]);
}

}  // namespace pl
