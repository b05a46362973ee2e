#pragma once

#include "api/os/thread_pool.h"
#include "pulse/run/batch.h"

namespace pl {

/// Many streams of one plan, spread over threads and fed with noise.
class BenchRig {
 public:
  BenchRig(const std::shared_ptr<const Plan>& plan, Index streams, Index threads);

  Index threads() const { return pool_.size(); }

  /// Takes every stream through one pulse.
  void step() {
    pool_.run(step_share_);
    ++pulses_;
  }

  /// From now on, times each stage of the plan, which slows it a little.
  void start_profile();
  /// The time in each stage since then, summed over the threads.
  std::vector<double> stage_seconds() const;

 private:
  struct NoisyStream {
    StreamState state;
    std::vector<InputChunk> inputs;
    std::vector<OutputChunk> outputs;
    std::vector<Buffer> results;
  };

  /// What one thread owns.
  struct alignas(kAlignment) Share {
    Batch batch;
    std::vector<NoisyStream> streams;
    std::vector<BatchItem> items;
    std::vector<double> stage_seconds;
  };

  void step_share(Share& share) const;

  std::shared_ptr<const Plan> plan_;
  /// For each input, a loop of this many pulses, which the streams read at different places.
  Index noise_pulses_;
  std::vector<Tensor> noise_;
  std::vector<Index> frame_bytes_;
  std::vector<Share> shares_;
  ThreadPool pool_;
  std::function<void(Index)> step_share_ = [this](Index thread) { step_share(shares_[thread]); };
  Index pulses_ = 0;
};

}  // namespace pl
