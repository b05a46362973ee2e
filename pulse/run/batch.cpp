#include "pulse/run/batch.h"

#include <array>

#include "pulse/run/flush_to_zero.h"
#include "pulse/run/runner.h"

namespace pl {

Batch::Batch(std::shared_ptr<const Plan> plan)
    : plan_(std::move(plan)),
      lanes_(plan_->program->lanes),
      workspace_(workspace_bytes(*plan_->program, lanes_)) {}

void Batch::push(std::span<BatchItem> items, std::span<double> stage_seconds) noexcept {
  const FlushToZero flush_to_zero;
  std::array<Lane, kMostLanes> lanes;
  while (!items.empty()) {
    const std::span<BatchItem> group = items.first(std::min<Index>(lanes_, std::ssize(items)));
    for (std::size_t i = 0; i < group.size(); ++i) {
      const BatchItem& item = group[i];
      lanes[i] = {item.state->begin_push(), item.inputs, item.outputs, item.status, item.flush_pulses};
    }
    pl::push(*plan_->program, std::span(lanes).first(group.size()), workspace_.data(), stage_seconds);
    for (std::size_t i = 0; i < group.size(); ++i) group[i].status = lanes[i].status;
    items = items.subspan(group.size());
  }
}

}  // namespace pl
