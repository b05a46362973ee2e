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
  /// The changes whose frames have not come.
  std::span<const Change> changes_left() const { return changes_; }

  /// The next chunk of each input's queue, for a batch to push.
  BatchItem offer_chunk();
  /// Takes in what the batch did with the offer. True if another could get further.
  bool settle_chunk(const BatchItem& item);

 private:
  Frames next_chunk();
  Frames frames_to_next_change() const;

  std::span<const Change> changes_;
  bool flushes_;
  bool is_starved_ = false;

  Chunking chunking_;
  std::minstd_rand random_;
  /// The size of the last offer, if none of it could be used: a chunk may be less than a frame of a slower
  /// input.
  Frames refused_ = 0;
  Frames chunk_ = 0;
  /// Whether the chunk's size kept frames out of the last offer.
  bool withheld_ = false;
};

/// Pushes all that the streams' queues allow, in batches.
void push_queued(Batch& batch, std::span<JobStream* const> streams);

}  // namespace pl
