#include "apps/reload/leg.h"

#include <algorithm>
#include <functional>

#include "pulse/run/batch_loop.h"

namespace pl {

Leg::Leg(std::shared_ptr<const Plan> plan, Frames origin)
    : plan_(std::move(plan)),
      state_(plan_),
      origin_(origin),
      offered_(plan_->inputs.size()),
      room_(plan_->outputs.size()),
      held_(plan_->outputs.size()) {}

Frames Leg::produced(Index output) const {
  return plan_->outputs[output].ratio.floor_of(origin_) + state_.produced(output);
}

void Leg::offer(const RecentInput& input, Frames to, bool last) {
  for (Index i = 0; i < std::ssize(offered_); ++i) {
    const std::string_view bytes = input.bytes(i, position(), to);
    offered_[i] = {bytes.data(), std::ssize(bytes) / plan_->inputs[i].type.bytes(), last};
  }
}

std::string Leg::take(Index output, Frames from, Frames to) {
  drop_before(output, from);
  std::string& held = held_[output];
  const Index bytes = (to - from) * plan_->outputs[output].type.bytes();
  std::string taken = held.substr(0, bytes);
  held.erase(0, bytes);
  return taken;
}

void Leg::drop_before(Index output, Frames frame) {
  std::string& held = held_[output];
  const Index kept = std::max<Frames>(produced(output) - frame, 0) * plan_->outputs[output].type.bytes();
  held.erase(0, std::max<Index>(std::ssize(held) - kept, 0));
}

BatchItem Leg::make_room() {
  for (std::size_t i = 0; i < room_.size(); ++i) {
    const Port& port = plan_->outputs[i];
    const Frames capacity = port.ratio.ceil_of(offered_.front().frames) + port.most_frames;
    const std::size_t used = held_[i].size();
    held_[i].resize(used + capacity * port.type.bytes());
    room_[i] = {held_[i].data() + used, capacity};
  }
  return {&state_, offered_, room_};
}

bool Leg::settle(StreamStatus status) {
  status_ = status;
  for (std::size_t i = 0; i < room_.size(); ++i) {
    held_[i].resize(held_[i].size() -
                    (room_[i].capacity - room_[i].produced) * plan_->outputs[i].type.bytes());
  }
  bool has_more = false;
  for (std::size_t i = 0; i < offered_.size(); ++i) {
    InputChunk& chunk = offered_[i];
    chunk.data = static_cast<const char*>(chunk.data) + chunk.consumed * plan_->inputs[i].type.bytes();
    chunk.frames -= chunk.consumed;
    has_more = has_more || chunk.frames > 0 || chunk.last;
  }
  return has_more && status == StreamStatus::Open;
}

void push_legs(Batch& batch, std::span<Leg* const> legs) {
  std::vector<Leg*> moving(legs.begin(), legs.end());
  std::vector<BatchItem> items(legs.size());
  push_until_settled<Leg>(batch, moving, items, std::mem_fn(&Leg::make_room),
                          [](Leg& leg, const BatchItem& item) { return leg.settle(item.status); });
}

}  // namespace pl
