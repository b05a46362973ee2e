#include "apps/offline/job_stream.h"

#include <algorithm>

namespace pl {

JobStream::JobStream(const std::shared_ptr<const Plan>& plan, Index block_pulses, const JobOptions& options,
                     std::span<const Change> changes)
    : QueuedStream(plan, block_pulses, Runs::InBatches),
      changes_(changes),
      flush_pulses_(block_pulses + 2),
      is_to_be_saved_(!options.save_state.empty()),
      chunking_(options.chunking) {}

bool JobStream::is_done() const {
  if (flushes() || !is_starved_) return status() != StreamStatus::Open;
  for (Index port = 0; port < std::ssize(plan().inputs); ++port) {
    if (!has_ended(port) && input(port).size() < plan().inputs[port].most_frames) return false;
  }
  return true;
}

void JobStream::restart() {
  reset();
  is_ending_part_ = is_starved_ = false;
}

Frames JobStream::next_chunk_size() {
  if (!chunking_.random) return chunking_.size.value_or(INT64_MAX);
  return std::uniform_int_distribution<Frames>(1, 2 * plan().pulse + 3)(random_);
}

Frames JobStream::make_changes() {
  for (; !changes_.empty(); changes_ = changes_.subspan(1)) {
    const Change& change = changes_.front();
    if (const Frames wait = change.frame.value_or(0) - signal_position(); wait > 0) return wait;
    state().set(change.parameter, change.value, change.ramp);
  }
  return INT64_MAX;
}

void JobStream::begin_chunk() {
  const Frames frames = std::min(next_chunk_size(), make_changes());
  is_chunked_ = frames != INT64_MAX;
  set_quota({.frames = frames, .flush_pulses = flushes() ? flush_pulses_ : 0});
}

bool JobStream::end_chunk() {
  const bool could_go_on = is_chunked_ && has_consumed();
  is_starved_ = has_room() && !could_go_on;
  return could_go_on && has_room() && !is_finished();
}

void push_queued(Batch& batch, std::span<JobStream* const> streams) {
  std::vector<JobStream*> moving(streams.begin(), streams.end());
  std::vector<QueuedStream*> queues;
  while (!moving.empty()) {
    for (JobStream* stream : moving) stream->begin_chunk();
    queues.assign(moving.begin(), moving.end());
    QueuedStream::advance_together(batch, queues);
    std::erase_if(moving, [](JobStream* stream) { return !stream->end_chunk(); });
  }
}

}  // namespace pl
