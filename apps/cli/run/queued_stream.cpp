#include "apps/cli/run/queued_stream.h"

#include <algorithm>

namespace pl {

QueuedStream::QueuedStream(StreamState state, Index block_pulses, const RunCommand& command,
                           std::span<const Change> changes)
    : state_(std::move(state)),
      ended_(state_.plan().inputs.size()),
      offered_(state_.plan().inputs.size()),
      room_(state_.plan().outputs.size()),
      changes_(changes),
      flushes_(command.save_state.empty()),
      chunking_(command.chunking) {
  for (const Port& port : state_.plan().inputs)
    inputs_.emplace_back(port.type.bytes(), block_pulses * port.most_frames);
  // With a pulse to spare, the outputs never hold back a block of input.
  for (const Port& port : state_.plan().outputs)
    outputs_.emplace_back(port.type.bytes(), (block_pulses + 1) * port.most_frames);
}

bool QueuedStream::is_done() const {
  if (flushes_ || !is_starved_) return status_ != StreamStatus::Open;
  for (std::size_t port = 0; port < inputs_.size(); ++port) {
    if (!ended_[port] && inputs_[port].size() < state_.plan().inputs[port].most_frames) return false;
  }
  return true;
}

Frames QueuedStream::frames_to_next_change() const {
  return changes_.empty() ? INT64_MAX : changes_.front().frame.value_or(0) - state_.position();
}

Frames QueuedStream::next_chunk() {
  if (!chunking_.random) return chunking_.size.value_or(0);
  return std::uniform_int_distribution<Frames>(1, 2 * state_.plan().pulse + 3)(random_);
}

BatchItem QueuedStream::offer() {
  for (; frames_to_next_change() <= 0; changes_ = changes_.subspan(1))
    state_.set(changes_.front().parameter, changes_.front().value, changes_.front().ramp);
  chunk_ = 2 * refused_ + next_chunk();
  withheld_ = false;
  for (std::size_t port = 0; port < inputs_.size(); ++port) {
    const FrameQueue& queue = inputs_[port];
    const Frames before_change = port == 0 ? frames_to_next_change() : INT64_MAX;
    const Frames ready = std::min(queue.size(), before_change);
    const Frames frames =
        chunk_ > 0 ? std::min(ready, state_.plan().inputs[port].ratio.ceil_of(chunk_)) : ready;
    withheld_ = withheld_ || frames < ready;
    offered_[port] = {.data = queue.front(),
                      .frames = frames,
                      .last = flushes_ && ended_[port] && frames == queue.size() && frames < before_change};
  }
  for (std::size_t port = 0; port < outputs_.size(); ++port)
    room_[port] = {outputs_[port].back(), outputs_[port].room()};
  return {&state_, offered_, room_};
}

bool QueuedStream::settle(StreamStatus status) {
  status_ = status;
  bool consumed = false;
  for (std::size_t port = 0; port < inputs_.size(); ++port) {
    consumed = consumed || offered_[port].consumed > 0;
    inputs_[port].pop(offered_[port].consumed);
  }
  bool has_room = true;
  for (std::size_t port = 0; port < outputs_.size(); ++port) {
    outputs_[port].push(room_[port].produced);
    has_room = has_room && outputs_[port].room() >= state_.plan().outputs[port].most_frames;
  }
  refused_ = withheld_ && !consumed ? chunk_ : 0;
  const bool could_go_on = withheld_ || frames_to_next_change() <= 0;
  is_starved_ = has_room && !could_go_on;
  return could_go_on && has_room && status == StreamStatus::Open;
}

void push_queued(Batch& batch, std::span<QueuedStream* const> streams) {
  std::vector<QueuedStream*> moving(streams.begin(), streams.end());
  std::vector<BatchItem> items;
  while (!moving.empty()) {
    items.clear();
    for (QueuedStream* stream : moving) items.push_back(stream->offer());
    batch.push(items);
    std::size_t kept = 0;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (moving[i]->settle(items[i].status)) moving[kept++] = moving[i];
    }
    moving.resize(kept);
  }
}

}  // namespace pl
