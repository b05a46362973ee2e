#pragma once

#include "pulse/run/stream.h"

namespace pl {

/// One stream's part in a batch: the arguments and the result of `Stream::push`. No inputs means flush.
struct BatchItem {
  StreamState* state = nullptr;
  std::span<InputChunk> inputs;
  std::span<OutputChunk> outputs;
  StreamStatus status = StreamStatus::Open;
  /// The most pulses to run once every input is `last`. A tail can be millions of pulses that fill no output.
  Index flush_pulses = INT64_MAX;
};

/// Steps many streams of one plan together, so that weights are read once for several of them. The streams
/// may be at different places in their signals, and each gets the bits that it would get alone. A batch
/// holds only scratch memory: a thread keeps one, and lends it to whichever streams are ready.
class Batch {
 public:
  explicit Batch(std::shared_ptr<const Plan> plan);

  /// How many streams are stepped together.
  Index lanes() const { return lanes_; }

  /// `Stream::push` for each item. Real-time safe.
  void push(std::span<BatchItem> items) noexcept { push(items, {}); }

  /// The same, adding the time that each stage of the plan takes to `stage_seconds`.
  void push(std::span<BatchItem> items, std::span<double> stage_seconds) noexcept;

 private:
  std::shared_ptr<const Plan> plan_;
  Index lanes_;
  Buffer workspace_;
};

}  // namespace pl
