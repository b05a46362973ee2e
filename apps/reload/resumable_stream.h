#pragma once

#include <memory>

#include "apps/reload/carry_over.h"
#include "apps/reload/input_block.h"
#include "pulse/run/queued_stream.h"

namespace pl {

/// A QueuedStream whose saved state can be resumed on an edit of its pipeline, as well as on the pipeline
/// itself. For that it keeps its recent input, and which parameters were set. Its queues grow as needed, and
/// it is advanced in batches.
///
/// Frames here have the signal's numbers. Those are the engine's too, unless a CarryOver has had to restart.
class ResumableStream : public QueuedStream {
 public:
  explicit ResumableStream(const std::shared_ptr<const Plan>& plan);
  /// Throws an Error if the state is damaged, or this plan cannot follow the one that saved it.
  ResumableStream(const std::shared_ptr<const Plan>& plan, SavedState saved);
  ResumableStream(const ResumableStream&) = delete;
  ResumableStream& operator=(const ResumableStream&) = delete;

  /// True after resuming on an edited pipeline. The stream is then of no use until `warm_up` returns true.
  bool needs_warm_up() const { return carry_over_.has_value(); }
  /// Works for about that long, and at least one pulse.
  bool warm_up(double seconds);
  /// The input frame from which its output is as good as it will get.
  Frames warm_at() const { return warm_at_; }
  /// See `copy_detectors`. `old` must be at the same frame.
  void copy_detectors_from(ResumableStream& old);

  /// The signal's number for the engine's frame 0.
  Frames origin() const { return origin_; }
  /// The frames of the first input that have been written.
  Frames position() const { return position_; }
  /// As in StreamState.
  Index non_finite_count() const { return state().non_finite_count() + held_samples_; }
  const Settings& settings() const { return settings_; }

  /// Takes effect with the next advance. A value for a parameter that this plan lacks is kept for later
  /// plans.
  void set(const std::string& name, double value, Frames ramp);
  void write(const InputBlock& block);
  bool has_input() const;
  /// Makes room in the outputs' queues for the input that waits, and for `more` frames of the first input.
  void make_room(Frames more);

  /// The frames that an output has produced. Its queue holds the last of them.
  Frames output_end(Index output) const;
  void drop_before(Index output, Frames frame);

  /// For each output, the first frame that the saved stream had not handed on.
  const std::vector<Frames>& resumed_outputs() const { return resumed_outputs_; }
  /// The input's queues must be empty. The result also suits StreamState::restore.
  SavedState save_resumable(std::span<const Frames> next_outputs);

 private:
  std::vector<std::string> restore_history(SavedState& saved);

  Frames origin_ = 0;
  Frames position_ = 0;
  Frames warm_at_ = 0;
  /// The NaNs that were replaced before the engine could count them.
  Index held_samples_ = 0;
  Settings settings_;
  std::vector<Frames> resumed_outputs_;
  std::optional<CarryOver> carry_over_;
  std::vector<CarriedDetector> detectors_;
};

/// The most memory that such a stream takes, if it is given up to `frames` at a time.
Index resumable_stream_bytes(const Plan& plan, Frames frames);

}  // namespace pl
