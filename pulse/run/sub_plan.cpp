#include "pulse/run/sub_plan.h"

#include <utility>

#include "pulse/plan/pulsify.h"
#include "pulse/run/counters.h"

namespace pl {

SubPlan::SubPlan(const Graph& body)
    : plan_(pulsify(body, 1, NonFinite::PassesThrough)),
      chunk_bytes_(round_up(inputs().size() * sizeof(InputChunk) + outputs().size() * sizeof(OutputChunk),
                            kAlignment)) {}

Index SubPlan::work_bytes(Index streams) const {
  const Index lanes = lanes_for(streams);
  return lanes * chunk_bytes_ + workspace_bytes(*plan_->program, lanes);
}

SubPlan::Calls::Calls(const SubPlan& plan, Index streams, std::byte* work) noexcept
    : plan_(plan), most_lanes_(plan.lanes_for(streams)), work_(work) {}

const Lane& SubPlan::Calls::next_lane(std::byte* state) noexcept {
  std::byte* chunks = work_ + waiting_ * plan_.chunk_bytes_;
  const std::span inputs(reinterpret_cast<InputChunk*>(chunks), plan_.inputs().size());
  const std::span outputs(reinterpret_cast<OutputChunk*>(chunks + inputs.size_bytes()),
                          plan_.outputs().size());
  return lanes_[waiting_++] = {state, inputs, outputs};
}

void SubPlan::Calls::finish() noexcept {
  if (waiting_ == 0) return;
  std::byte* workspace = work_ + most_lanes_ * plan_.chunk_bytes_;
  const Program& program = *plan_.plan_->program;
  const std::span lanes = std::span(lanes_).first(std::exchange(waiting_, 0));
  push(program, lanes, workspace);
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    const auto [outer, frame] = callers_[i];
    Incidents& incidents = Counters(program, lanes[i].state).header->incidents;
    for (; incidents.restarts > 0; --incidents.restarts) outer->note_restart(frame);
    if (!incidents.fault) continue;
    outer->fail(frame, incidents.fault, incidents.fault_place.node);
    // A replay ignores faults, so the body must be able to go on.
    plan_.reset(lanes[i].state);
  }
}

}  // namespace pl
