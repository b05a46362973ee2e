#include "pulse/run/stream.h"

#include <algorithm>
#include <cmath>

#include "pulse/plan/detector_step.h"
#include "pulse/run/counters.h"
#include "pulse/run/flush_to_zero.h"
#include "pulse/run/replay.h"
#include "pulse/run/runner.h"
#include "pulse/run/snapshot.h"

namespace pl {

StreamState::StreamState(std::shared_ptr<const Plan> plan)
    : plan_(std::move(plan)), memory_(plan_->stream_bytes), mailboxes_(plan_->parameters.size()) {
  for (std::size_t i = 0; i < mailboxes_.size(); ++i)
    mailboxes_[i].restore({.to = plan_->parameters[i].value});
  reset();
}

Counters StreamState::counters() const noexcept { return {*plan_->program, memory_.data()}; }

void StreamState::reset() noexcept {
  reset_state(*plan_->program, memory_.data());
  for (std::size_t i = 0; i < mailboxes_.size(); ++i) {
    const double value = mailboxes_[i].value();
    counters().parameters[i] = {.from = value, .to = value};
    mailboxes_[i].rewind();
  }
}

std::int64_t StreamState::non_finite_count() const noexcept { return counters().header->non_finite; }

const Incidents& StreamState::incidents() const noexcept { return counters().header->incidents; }

Frames StreamState::position(Index input) const noexcept { return counters().advances[input].total; }

Frames StreamState::produced(Index output) const noexcept {
  return counters().advances[plan_->program->outputs[output].operand.clock].total;
}

std::optional<Event> StreamState::active(Index output, Index channel) const noexcept {
  const Program& program = *plan_->program;
  if (plan_->outputs[output].events != EventKind::Spans) return std::nullopt;
  const int line = program.outputs[output].operand.line;
  const auto writer = std::find_if(program.stages.rbegin(), program.stages.rend(),
                                   [&](const Stage& stage) { return stage.line == line; });
  const auto* detector = dynamic_cast<const DetectorStep*>(writer->step.get());
  return detector ? detector->active(memory_.data() + writer->state_offset, channel) : std::nullopt;
}

bool StreamState::set(Index parameter, double value, Frames ramp) noexcept {
  if (parameter < 0 || parameter >= std::ssize(mailboxes_) || !std::isfinite(value) || ramp < 0) return false;
  const GraphParameter& declared = plan_->parameters[parameter];
  mailboxes_[parameter].post(std::clamp(value, declared.min, declared.max), ramp);
  return true;
}

void StreamState::deliver_changes() noexcept {
  for (std::size_t i = 0; i < mailboxes_.size(); ++i)
    mailboxes_[i].deliver(counters().parameters[i], position());
}

SavedState StreamState::save() {
  incidents().throw_if_faulted();
  deliver_changes();
  return save_state(*plan_, memory_.data());
}

std::vector<FrameQueue> StreamState::restore(const SavedState& saved) {
  std::vector<FrameQueue> owed = restore_state(*plan_, saved, memory_.data());
  adopt_ramps();
  return owed;
}

void StreamState::adopt_ramps() noexcept {
  for (std::size_t i = 0; i < mailboxes_.size(); ++i) mailboxes_[i].restore(counters().parameters[i]);
}

Stream::Stream(std::shared_ptr<const Plan> plan)
    : state_(std::move(plan)), workspace_(state_.plan().scratch_bytes) {}

StreamStatus Stream::push(std::span<InputChunk> inputs, std::span<OutputChunk> outputs) noexcept {
  const FlushToZero flush_to_zero;
  Lane lane{state_.begin_push(), inputs, outputs};
  pl::push(*plan().program, {&lane, 1}, workspace_.data());
  return lane.status;
}

}  // namespace pl
