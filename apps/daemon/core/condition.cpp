#include "apps/daemon/core/condition.h"

#include <algorithm>

namespace pl {
namespace {

Alarms::Open open_segments(const ReloadableStream& stream) {
  Alarms::Open open;
  const std::vector<Port>& ports = stream.plan()->outputs;
  for (Index output = 0; output < std::ssize(ports); ++output) {
    for (Index channel = 0; ports[output].events == EventKind::Spans && channel < ports[output].channels();
         ++channel) {
      if (const std::optional<Event> segment = stream.current().state().active(output, channel))
        open[{output, channel}] = ports[output].ratio.floor_of(stream.current().origin()) + segment->start;
    }
  }
  return open;
}

}  // namespace

Condition::Condition(const ReloadableStream& stream) {
  alarms_.note_open(open_segments(stream));
  alarms_.take_changes();
}

void Condition::follow(Turn& turn) {
  const Plan& plan = *turn.stream->plan();
  const auto is_signal = [](const Port& port) { return port.events == EventKind::None && port.lookahead; };
  const Index shown =
      std::find_if(plan.outputs.begin(), plan.outputs.end(), is_signal) - plan.outputs.begin();
  if (turn.frames > 0) last_heard_ = turn.orders.arrival;
  if (turn.frames > 0 && shown == std::ssize(plan.outputs))
    note_last_value(/*is_input=*/true, 0, plan.inputs.front().type, turn.orders.blocks.back().inputs.front());

  for (std::size_t at = 0; at < turn.messages.size(); ++at) {
    const auto* block = std::get_if<OutputBlock>(&turn.messages[at]);
    if (block == nullptr) continue;
    if (block->output == shown)
      note_last_value(/*is_input=*/false, shown, plan.outputs[shown].type, block->frames);
    if (plan.outputs[block->output].events != EventKind::Spans) continue;
    for (const ReportedEvent& found : block->events)
      alarms_.note_event({block->output, found.channel}, found.event);
    // Each beginning comes before its event, and the last ends come after theirs.
    const std::vector<Activity> changes = alarms_.take_changes();
    const auto ends = std::find_if(changes.rbegin(), changes.rend(), [](const Activity& its) {
                        return its.is_active;
                      }).base();
    turn.messages.insert(turn.messages.begin() + static_cast<Index>(at) + 1, ends, changes.end());
    turn.messages.insert(turn.messages.begin() + static_cast<Index>(at), changes.begin(), ends);
    at += changes.size();
  }

  // In a fade the events are already the new plan's, and the state is still the old one's.
  if (turn.stream->is_fading() || turn.stream->is_finished()) return;
  const Alarms::Open open = open_segments(*turn.stream);
  alarms_.end_others(open, turn.stream->collected());
  alarms_.note_open(open);
  for (Activity& activity : alarms_.take_changes()) turn.messages.emplace_back(std::move(activity));
}

void Condition::note_last_value(bool is_input, Index port, const FrameType& type, const FrameBlock& frames) {
  constexpr Index kMostValues = 6;
  if (frames.size() == 0) return;
  if (!last_value_) last_value_ = LastValue{};
  last_value_->is_input = is_input;
  last_value_->port = port;
  last_value_->values.clear();
  const FrameType first_few{{std::min(type.size(), kMostValues)}, type.dtype};
  for_each_value(first_few, frames.data() + (frames.size() - 1) * type.bytes(), 1,
                 [&](double value) { last_value_->values.push_back(value); });
}

}  // namespace pl
