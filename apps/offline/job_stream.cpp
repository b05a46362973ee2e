#include "apps/offline/job_stream.h"

#include <algorithm>
#include <functional>

#include "pulse/run/batch_loop.h"

namespace pl {

JobStream::JobStream(const std::shared_ptr<const Plan>& plan, Index block_pulses, const JobOptions& options,
                     std::span<const Change> changes)
    : QueuedStream(plan, block_pulses, Runs::InBatches),
      changes_(changes),
      flushes_(options.save_state.empty()),
      chunking_(options.chunking) {}

bool JobStream::is_done() const {
  if (flushes_ || !is_starved_) return status() != StreamStatus::Open;
  for (Index port = 0; port < std::ssize(plan().inputs); ++port) {
    if (!has_ended(port) && input(port).size() < plan().inputs[port].most_frames) return false;
  }
  return true;
}

Frames JobStream::frames_to_next_change() const {
  return changes_.empty() ? INT64_MAX : changes_.front().frame.value_or(0) - state().position();
}

Frames JobStream::next_chunk() {
  if (!chunking_.random) return chunking_.size.value_or(0);
  return std::uniform_int_distribution<Frames>(1, 2 * plan().pulse + 3)(random_);
}

BatchItem JobStream::offer_chunk() {
  for (; frames_to_next_change() <= 0; changes_ = changes_.subspan(1))
    state().set(changes_.front().parameter, changes_.front().value, changes_.front().ramp);
  chunk_ = 2 * refused_ + next_chunk();
  withheld_ = false;
  const BatchItem item = offer();
  for (std::size_t port = 0; port < item.inputs.size(); ++port) {
    InputChunk& offered = item.inputs[port];
    const Frames before_change = port == 0 ? frames_to_next_change() : INT64_MAX;
    const Frames ready = std::min(offered.frames, before_change);
    const Frames frames = chunk_ > 0 ? std::min(ready, plan().inputs[port].ratio.ceil_of(chunk_)) : ready;
    withheld_ = withheld_ || frames < ready;
    offered.last = offered.last && flushes_ && frames == offered.frames && frames < before_change;
    offered.frames = frames;
  }
  return item;
}

bool JobStream::settle_chunk(const BatchItem& item) {
  settle(item.status);
  const bool consumed = std::any_of(item.inputs.begin(), item.inputs.end(),
                                    [](const InputChunk& in) { return in.consumed > 0; });
  refused_ = withheld_ && !consumed ? chunk_ : 0;
  const bool could_go_on = withheld_ || frames_to_next_change() <= 0;
  is_starved_ = has_room() && !could_go_on;
  return could_go_on && has_room() && item.status == StreamStatus::Open;
}

void push_queued(Batch& batch, std::span<JobStream* const> streams) {
  std::vector<JobStream*> moving(streams.begin(), streams.end());
  std::vector<BatchItem> items(streams.size());
  push_until_settled<JobStream>(batch, moving, items, std::mem_fn(&JobStream::offer_chunk),
                                std::mem_fn(&JobStream::settle_chunk));
}

}  // namespace pl
