#include "apps/cli/run/queued_stream.h"

#include <algorithm>

namespace pl {

QueuedStream::QueuedStream(const std::shared_ptr<const Plan>& plan, Index block_pulses, Chunking chunking)
    : state_(plan),
      ended_(plan->inputs.size()),
      offered_(plan->inputs.size()),
      room_(plan->outputs.size()),
      chunking_(chunking) {
  for (const Port& port : plan->inputs)
    inputs_.emplace_back(port.type.bytes(), block_pulses * port.most_frames);
  // With a pulse to spare, the outputs never hold back a block of input.
  for (const Port& port : plan->outputs)
    outputs_.emplace_back(port.type.bytes(), (block_pulses + 1) * port.most_frames);
}

Frames QueuedStream::next_chunk() {
  if (!chunking_.random) return chunking_.size.value_or(0);
  return std::uniform_int_distribution<Frames>(1, 2 * state_.plan().pulse + 3)(random_);
}

BatchItem QueuedStream::offer() {
  chunk_ = 2 * refused_ + next_chunk();
  for (std::size_t port = 0; port < inputs_.size(); ++port) {
    const FrameQueue& queue = inputs_[port];
    const Ratio ratio = state_.plan().inputs[port].ratio;
    const Frames frames = chunk_ > 0 ? std::min(queue.size(), ratio.ceil_of(chunk_)) : queue.size();
    offered_[port] = {
        .data = queue.front(), .frames = frames, .last = ended_[port] && frames == queue.size()};
  }
  for (std::size_t port = 0; port < outputs_.size(); ++port)
    room_[port] = {outputs_[port].back(), outputs_[port].room()};
  return {&state_, offered_, room_};
}

bool QueuedStream::settle(StreamStatus status) {
  status_ = status;
  bool withheld = false;
  bool consumed = false;
  for (std::size_t port = 0; port < inputs_.size(); ++port) {
    withheld = withheld || offered_[port].frames < inputs_[port].size();
    consumed = consumed || offered_[port].consumed > 0;
    inputs_[port].pop(offered_[port].consumed);
  }
  bool has_room = true;
  for (std::size_t port = 0; port < outputs_.size(); ++port) {
    outputs_[port].push(room_[port].produced);
    has_room = has_room && outputs_[port].room() >= state_.plan().outputs[port].most_frames;
  }
  refused_ = withheld && !consumed ? chunk_ : 0;
  return withheld && has_room && status == StreamStatus::Open;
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
