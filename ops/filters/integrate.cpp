#include <fmt/format.h>

#include <numbers>

#include "engine/error.h"
#include "ops/spec/recurrence.h"
#include "ops/spec/signal_attributes.h"
#include "ops/spec/stateful_op.h"
#include "pulse/run/faint.h"

namespace pl {
namespace {

/// The trapezoidal rule for dy/dt = x - 2 pi leak y, from y = 0 at the first frame.
class Integrate final : public StatefulOp<Integrate> {
 public:
  Integrate(double rate, double leak, Index channels) : channels_(channels) {
    const double loss = std::numbers::pi * leak / rate;
    kept_ = (1 - loss) / (1 + loss);
    weight_ = 1 / (2 * rate * (1 + loss));
  }

  std::string_view name() const override { return "integrate"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[0]; }
  Index state_bytes() const { return checked_product(channels_, Index{sizeof(State)}); }

  template <class T>
  bool next(const Operands<T>& inputs, T* output, std::byte* states, Frames t) const noexcept {
    bool is_finite = true;
    for (Index i = 0; i < channels_; ++i) {
      State& state = reinterpret_cast<State*>(states)[i];
      const double x = finite_or_zero(inputs[0][i]);
      const double y = t == 0 ? 0 : unless_faint(kept_ * state.y + weight_ * (x + state.x));
      output[i] = unless_faint(static_cast<T>(y));
      state = std::isfinite(y) ? State{x, y} : State{};
      is_finite = is_finite && std::isfinite(y);
    }
    return is_finite;
  }

 private:
  struct State {
    double x;
    double y;
  };

  Index channels_;
  double kept_;
  double weight_;
};

NodeId build_integrate(NodeRequest& request) {
  const double rate = input_rate(request), leak = request.get<double>("leak");
  if (leak >= rate / 2) {
    throw Error(fmt::format("'leak' is {} Hz, and its input's rate is {} Hz", leak, rate),
                "use a frequency well below those of the signal");
  }
  return request.add(std::make_shared<Integrate>(rate, leak, element_count(request.input_shape())),
                     request.inputs);
}

}  // namespace

void add_integrate_ops(std::vector<OpSpec>& table) {
  table.push_back({.name = "integrate",
                   .summary = "The integral over time in seconds, from 0, by the trapezoidal rule.",
                   .time_rule = "recurrent",
                   .attributes = {{.name = "leak",
                                   .kind = AttributeKind::Number,
                                   .doc = "Below this frequency in Hz it forgets, so that an offset cannot "
                                          "make it drift for ever.",
                                   .fallback = "0",
                                   .minimum = 0}},
                   .build = build_integrate});
}

}  // namespace pl
