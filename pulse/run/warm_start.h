#pragma once

#include <vector>

#include "pulse/run/counters.h"
#include "pulse/run/frame_queue.h"

namespace pl {

/// Starts a stream in the middle of a signal that another plan has run so far. It is a replay (see replay.h)
/// from a SavedState that may be incomplete:
///
/// - A node that has a record is *carried*. It ends with exactly the recorded state and frames.
/// - A recurrent node or a cache that has none is *warmed*: it starts from rest, and runs over all the input
///   that is recorded.
/// - A record may be shorter than this plan needs. A carried node's older frames are then estimated, by
///   running it from rest too. The accessors below tell what that leaves inexact.
///
/// The work can be long, so it is done a few pulses at a time.
class WarmStart {
 public:
  /// `past` uses the names of `state`'s plan, and must have a record for each input, output and parameter. An
  /// output's count is the first frame that `output` should keep. Throws an Error if a count is out of range.
  WarmStart(StreamState& state, SavedState past);
  WarmStart(const WarmStart&) = delete;
  WarmStart& operator=(const WarmStart&) = delete;

  /// True once the stream is ready to carry on from the saved tick.
  bool advance(Index pulses);

  // These hold from then on.

  /// The frames of the first input that must still pass before no output reads a frame that was not recorded.
  Frames missing_history() const { return missing_history_; }
  /// Whether any node is warmed.
  bool warms_nodes() const { return warms_nodes_; }
  /// Whether one was warmed on a poor estimate, such as a 60 s mean that had run for only 10 s.
  bool warmed_on_poor_estimate() const;
  /// The frames that this plan has produced by the saved tick, from the one that `past` asked for.
  FrameQueue& output(Index port) { return outputs_[port]; }

 private:
  struct LineReplay {
    /// Null for a line that is computed.
    const SavedState::Record* record = nullptr;
    bool is_warmed = false;
    bool has_started = false;
    bool is_poor_estimate = false;
  };

  void find_records();
  void measure_missing_history();
  Frames choose_first_tick() const;
  void replay_stage(const Stage& stage, Call& call);
  void run_first_frame(const Stage& stage, Call call) const;
  bool is_close_to_record(const Stage& stage, Call call) const;
  void keep_outputs();
  void finish();

  StreamState& state_;
  const Program& program_;
  SavedState past_;
  /// The clocks at the saved tick.
  std::vector<Count> counts_;
  std::vector<const SavedState::Record*> inputs_;
  std::vector<LineReplay> lines_;
  std::vector<Ramp> ramps_;
  std::vector<Frames> next_outputs_;
  std::vector<FrameQueue> outputs_;
  Frames missing_history_ = 0;
  bool warms_nodes_ = false;

  Buffer workspace_;
  Counters counters_;
  Frames tick_ = 0;
  /// Recurrent nodes run only after this tick, when the lines before them hold signal and not padding.
  Frames recurrent_after_ = 0;
};

}  // namespace pl
