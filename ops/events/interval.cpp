#include "engine/error.h"
#include "ops/events/detection.h"
#include "ops/spec/signal_attributes.h"
#include "ops/spec/stateful_op.h"

namespace pl {
namespace {

class Interval final : public StatefulOp<Interval> {
 public:
  Interval(double rate, Index channels) : rate_(rate), channels_(channels) {}

  std::string_view name() const override { return "interval"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return {{channels_}, inputs[0].dtype}; }
  Index state_bytes() const { return checked_product(channels_, Index{sizeof(State)}); }

  bool accepts(const std::byte* saved) const {
    const auto* states = reinterpret_cast<const State*>(saved);
    return std::all_of(states, states + channels_, [](const State& state) {
      return are_frame_numbers({state.after_last, state.gap});
    });
  }

  template <class T>
  bool next(const Operands<T>& inputs, T* output, std::byte* states, Frames t) const noexcept {
    for (Index i = 0; i < channels_; ++i) {
      State& state = reinterpret_cast<State*>(states)[i];
      if (const std::optional<Event> event = read_event(inputs[0] + i * kEventFrameSize, t)) {
        if (state.after_last > 0) state.gap = event->start + 1 - state.after_last;
        state.after_last = event->start + 1;
      }
      output[i] = static_cast<T>(static_cast<double>(state.gap) / rate_);
    }
    return true;
  }

 private:
  struct State {
    /// One more than the frame at which the last event began, or zero before the first.
    Frames after_last;
    Frames gap;
  };

  double rate_;
  Index channels_;
};

NodeId build_interval(NodeRequest& request) {
  const auto* source = request.graph[request.inputs[0]].as<Streamable>();
  if (source == nullptr || source->events() == EventKind::None)
    throw Error("its input is a signal, not events", "put it straight after 'peaks' or 'segments'");
  const Index channels = element_count(request.input_shape()) / kEventFrameSize;
  return request.add(std::make_shared<Interval>(input_rate(request), channels), request.inputs);
}

}  // namespace

void add_interval_ops(std::vector<OpSpec>& table) {
  table.push_back(
      {.name = "interval",
       .summary = "The seconds between the starts of the last two events, held; 0 until there are two.",
       .time_rule = "recurrent",
       .build = build_interval});
}

}  // namespace pl
