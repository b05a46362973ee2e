#pragma once

#include "pulse/run/queued_stream.h"

namespace pl {

/// A stream for an audio callback: each block in gives its share of frames out. Each output is `delay` frames
/// of silence and then the real frames, as `run --delayed` writes it. Only the constructor, `save`,
/// `restore` and `resume` are not real-time safe.
class PacedStream {
 public:
  /// The delay is the least that serves blocks whose sizes are multiples of `block`: the plan's own for a
  /// pulse, and perhaps more for 1, which allows any size.
  PacedStream(const std::shared_ptr<const Plan>& plan, Frames block);

  /// Takes `frames` frames of the first input, with a buffer for each port. After n in all, any other input
  /// has given ceil(n x ratio) frames, and an output has had floor(n x ratio). An input's buffer may be that
  /// of an output with as many samples.
  void process(const float* const* inputs, float* const* outputs, Frames frames) noexcept;
  /// The same, with a buffer for each element of the first port's frame, then the second's, and so on.
  void process_planar(const float* const* inputs, float* const* outputs, Frames frames) noexcept;

  /// How many frames `process` will write to an output, if it is next given `frames`.
  Frames share(Index output, Frames frames) const noexcept;
  /// A block that is not a multiple of `block` may find frames missing. Silence then stands in, and the delay
  /// grows by as much, so that no frame is lost.
  Frames delay(Index output) const noexcept { return outputs_[output].delay; }

  /// Ends the inputs, and produces the rest in the plan's precision. Call it while it returns Open.
  StreamStatus flush(std::span<OutputChunk> outputs) noexcept;
  void reset() noexcept;

  SavedState save() { return stream_.save(); }
  /// Silence comes first only as far as this stream's delay exceeds that of the one that was saved.
  void restore(const SavedState& saved);
  /// The same for a new stream whose `state` has been moved on directly, as by a WarmStart.
  void resume();

  StreamState& state() { return stream_.state(); }
  const QueuedStream& queues() const { return stream_; }
  const Plan& plan() const { return stream_.plan(); }

 private:
  struct Output {
    /// The delay of a signal from its start.
    Frames planned_delay = 0;
    Frames delay = 0;
    /// The part of the delay that is still to be written.
    Frames silence = 0;
    /// Frames written in the current call.
    Frames written = 0;
  };

  template <class Buffers>
  void process_as(const float* const* inputs, float* const* outputs, Frames frames) noexcept;
  void reserve_queues();

  QueuedStream stream_;
  Frames block_;
  std::vector<Output> outputs_;
  std::vector<OutputChunk> tail_;
  /// The frames of the first input so far.
  Frames position_ = 0;
};

}  // namespace pl
