#include "ops/spec/recurrence.h"
#include "ops/spec/signal_attributes.h"

namespace pl {
namespace {

struct Follower {
  /// The share of the distance to |x| that is left after a frame.
  double attack;
  double release;

  std::string_view name() const { return "envelope"; }
  Index state_bytes() const { return sizeof(double); }

  double operator()(std::byte* state, Frames /*t*/, double x) const noexcept {
    double& level = *reinterpret_cast<double*>(state);
    const double target = std::abs(finite_or_zero(x));
    level = unless_faint(target + (level - target) * (target > level ? attack : release));
    return level;
  }
};

NodeId build_envelope(NodeRequest& request) {
  const auto left_after_a_frame = [&](std::string_view attribute) {
    const double frames = request.get<double>(attribute) * input_rate(request);
    return frames == 0 ? 0 : std::exp(-1 / frames);
  };
  return request.add(
      make_recurrence(Follower{left_after_a_frame("attack"), left_after_a_frame("release")}, 1),
      request.inputs);
}

}  // namespace

void add_envelope_ops(std::vector<OpSpec>& table) {
  table.push_back({.name = "envelope",
                   .summary = "Follows |x|, rising and falling at different speeds.",
                   .time_rule = "recurrent",
                   .attributes = {{.name = "attack",
                                   .kind = AttributeKind::Number,
                                   .doc = "The time constant of a rise, in seconds.",
                                   .fallback = "0.005",
                                   .minimum = 0},
                                  {.name = "release",
                                   .kind = AttributeKind::Number,
                                   .doc = "The time constant of a fall, in seconds.",
                                   .fallback = "0.05",
                                   .minimum = 0}},
                   .build = build_envelope});
}

}  // namespace pl
