#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pulse/run/frame_queue.h"
#include "pulse/run/stream.h"

namespace pl {

class WarmStart;

/// The parameters that were `set` on a stream, with their last values. These outlive an edit of the pipeline,
/// while any other parameter takes its first value from the new plan.
using Settings = std::map<std::string, double>;

/// Adds to a stream's state what a CarryOver needs to know of the plan that saved it.
void describe_plan(const Plan& plan, SavedState& saved);

/// Whether `plan` is the pipeline that saved the state, with no edit that the stream would notice.
bool resumes_unchanged(const Plan& plan, const SavedState& saved, const Settings& settings);

/// The records of one detector in the old plan and in the new.
struct CarriedDetector {
  std::string old_record;
  std::string new_record;
};

/// Carries detectors over once more, at the frame where the new plan takes over. While both plans ran, their
/// different settings may have made them decide differently, and an event could then come twice or never. It
/// is real-time safe.
void copy_detectors(std::span<const CarriedDetector> detectors, StreamState& from, StreamState& to) noexcept;

/// Moves a signal from one plan to an edit of it, keeping all that the edit did not change.
///
/// A node of the new plan takes over the state of a node of the old one if their Fingerprints agree, and no
/// parameter that reaches it has been given a new first value. A detector does so even if its own settings
/// differ. Every other node is warmed on the recent input. Frames keep their numbers.
///
/// Example: x -> moving_mean (60 s) -> iir -> mul, at 100 Hz. If `mul` is edited, both stateful nodes are
/// carried, and the very next frame is what the new plan would have given from the start. If the `iir` is
/// edited, the mean is still carried, but its past outputs were never kept, and the 10 s of recent input
/// cannot rebuild them. `frames_until_warm` is then about 1,024, during which the old plan's output should be
/// used.
class CarryOver {
 public:
  struct Past {
    /// The old plan's, after `describe_plan`.
    SavedState saved;
    /// The last frames of each input, in the plan's precision. All span the same time.
    std::vector<std::string> inputs;
    Settings settings;
    /// For each output, the first frame that the caller still lacks. Empty if it wants none from the past.
    std::vector<Frames> next_outputs;
    /// `restarted_at` will be a multiple of this.
    Frames block = 1;
  };

  /// `state` is that of a new stream of the new plan. Throws an Error if `past` is damaged.
  CarryOver(StreamState& state, Past past);
  ~CarryOver();

  /// Does some of the work, and returns true once all is done. The accessors hold from then on.
  bool advance(Index pulses);

  /// The frames of the first input that must still pass before the new plan's output is as good as it will
  /// get.
  Frames frames_until_warm() const;
  /// Zero, unless a changed node `needs_first_frame`. Then nothing is carried, and the new stream takes this
  /// frame of the old one for its frame 0.
  Frames restarted_at() const { return restarted_at_; }
  /// Those that were carried.
  const std::vector<CarriedDetector>& detectors() const { return detectors_; }
  FrameQueue& output(Index port);

 private:
  const Plan& plan_;
  Frames restarted_at_ = 0;
  /// The frames on which changed nodes were warmed. Absent if that was the whole signal.
  std::optional<Frames> warmed_for_;
  std::vector<CarriedDetector> detectors_;
  std::unique_ptr<WarmStart> warm_start_;
};

}  // namespace pl
