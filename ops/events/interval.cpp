#include "engine/error.h"
#include "ops/events/detection.h"
#include "ops/spec/signal_attributes.h"
#include "ops/spec/stateful_op.h"

namespace pl {
namespace {

class Interval final : public StatefulOp<Interval> {
 public:
  Interval(double rate, Index channels, bool counts_overdue)
      : rate_(rate), channels_(channels), counts_overdue_(counts_overdue) {}

  std::string_view name() const override { return "interval"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return {{channels_}, inputs[0].dtype}; }
  Index state_bytes() const { return checked_product(channels_, Index{sizeof(State)}); }

  bool accepts(const std::byte* saved) const {
    const auto* states = reinterpret_cast<const State*>(saved);
    return std::all_of(states, states + channels_, [](const State& state) {
      return are_frame_numbers({state.after_last, state.gap, state.reported_at});
    });
  }

  template <class T>
  bool next(const Operands<T>& inputs, T* output, std::byte* states, Frames t) const noexcept {
    for (Index i = 0; i < channels_; ++i) {
      State& state = reinterpret_cast<State*>(states)[i];
      if (const std::optional<Event> event = read_event(inputs[0] + i * kEventFrameSize, t)) {
        if (state.after_last > 0) state.gap = event->start + 1 - state.after_last;
        state.after_last = event->start + 1;
        state.reported_at = t;
      }
      const Frames waited = counts_overdue_ && state.gap > 0 ? t - state.reported_at : 0;
      output[i] = static_cast<T>(static_cast<double>(std::max(state.gap, waited)) / rate_);
    }
    return true;
  }

 private:
  struct State {
    /// One more than the frame at which the last event began, or zero before the first.
    Frames after_last;
    Frames gap;
    /// A detector tells of each event some frames after it began, so the wait for the next counts from here.
    Frames reported_at;
  };

  double rate_;
  Index channels_;
  bool counts_overdue_;
};

NodeId build_interval(NodeRequest& request) {
  const auto* source = request.graph[request.inputs[0]].as<Streamable>();
  if (source == nullptr || source->events() == EventKind::None)
    throw Error("its input is a signal, not events", "put it straight after 'peaks' or 'segments'");
  const Index channels = element_count(request.input_shape()) / kEventFrameSize;
  return request.add(std::make_shared<Interval>(input_rate(request), channels, request.get<bool>("overdue")),
                     request.inputs);
}

}  // namespace

void add_interval_ops(std::vector<OpSpec>& table) {
  table.push_back(
      {.name = "interval",
       .summary = "The seconds between the starts of the last two events, held; 0 until there are two.",
       .time_rule = "recurrent",
       .attributes = {{.name = "overdue",
                       .kind = AttributeKind::Boolean,
                       .doc = "Whether it grows while the next event is overdue, to the time since the last.",
                       .fallback = "false"}},
       .build = build_interval});
}

}  // namespace pl
