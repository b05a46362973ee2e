#pragma once

#include <random>

#include "apps/offline/changes.h"
#include "pulse/run/queued_stream.h"

namespace pl {

/// One of a job's streams, fed as the options say: in chunks, with changes at their frames, and flushed
/// unless it is to be saved.
class JobStream : public QueuedStream {
 public:
  JobStream(const std::shared_ptr<const Plan>& plan, Index block_pulses, const JobOptions& options,
            std::span<const Change> changes);

  /// Whether it has been flushed, or if it is to be saved, has gone as far as its inputs allow.
  bool is_done() const;
  /// Its signal has a long gap here, so it is flushed even if it is to be saved.
  void end_part() { is_ending_part_ = true; }
  bool is_ending_part() const { return is_ending_part_; }
  /// Starts again, for the part after that gap.
  void restart();
  /// The whole signal's number for the stream's first input frame, and for its next.
  Frames origin() const { return origin_; }
  Frames signal_position() const { return origin_ + state().position(); }
  void set_origin(Frames origin) { origin_ = origin; }
  /// The changes whose frames have not come.
  std::span<const Change> changes_left() const { return changes_; }
  /// Makes the changes that are due, and returns the frames until the next one.
  Frames make_changes();

  friend void push_queued(Batch& batch, std::span<JobStream* const> streams);

 private:
  /// Makes the changes that are due, and limits the next advance to a chunk that ends before the next one.
  void begin_chunk();
  /// True if another chunk could get further.
  bool end_chunk();
  Frames next_chunk_size();
  bool flushes() const { return !is_to_be_saved_ || is_ending_part_; }

  std::span<const Change> changes_;
  Index flush_pulses_;
  bool is_to_be_saved_;
  bool is_ending_part_ = false;
  Frames origin_ = 0;
  Chunking chunking_;
  std::minstd_rand random_;
  /// Whether the last advance was limited to a chunk.
  bool is_chunked_ = false;
  /// Whether it stopped for want of input.
  bool is_starved_ = false;
};

/// Pushes all that the streams' queues allow, in batches. A long flush takes several calls.
void push_queued(Batch& batch, std::span<JobStream* const> streams);

}  // namespace pl
