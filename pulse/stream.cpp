#include "pulse/stream.h"

#include "pulse/flush_to_zero.h"
#include "pulse/runner.h"

namespace pl {

StreamState::StreamState(std::shared_ptr<const Plan> plan)
    : plan_(std::move(plan)), memory_(plan_->stream_bytes) {
  reset();
}

void StreamState::reset() noexcept { reset_state(*plan_->program, memory_.data()); }

std::int64_t StreamState::non_finite_count() const noexcept { return pl::non_finite_count(memory_.data()); }

Stream::Stream(std::shared_ptr<const Plan> plan)
    : state_(std::move(plan)), workspace_(state_.plan().scratch_bytes) {}

StreamStatus Stream::push(std::span<InputChunk> inputs, std::span<OutputChunk> outputs) noexcept {
  const FlushToZero flush_to_zero;
  Lane lane{state_.memory(), inputs, outputs};
  pl::push(*plan().program, {&lane, 1}, workspace_.data());
  return lane.status;
}

}  // namespace pl
