#pragma once

#include <atomic>
#include <deque>

#include "apps/io/events/alarms.h"
#include "apps/live/frame_ring.h"
#include "apps/live/live_graph.h"
#include "apps/reload/carry_over.h"
#include "engine/error.h"
#include "pulse/run/paced_stream.h"
#include "pulse/run/snapshot.h"

namespace pl {

/// A run of a printed output's frames, with the copies of a mono plan side by side in each.
struct Printout {
  Port port;
  Index copies = 1;
  Frames first = 0;
  Frames count = 0;
  std::vector<float> samples;
  /// Whether frames before these were overwritten unread.
  bool follows_gap = false;
  /// The segments that were going on at about that time, with 0 for the output.
  Alarms::Open open;
};

/// One plan running on a card's input, a block at a time. A reload runs two of these side by side.
class CardStream {
 public:
  /// The state of each copy of the plan at one frame, for a successor to carry on from.
  struct Handover {
    std::deque<Snapshot> copies;
    Frames position = 0;
  };

  CardStream(LivePlan live, const CardFormat& card, const Settings& settings);

  /// Makes room for a handover, which `hand_over` then fills in a real-time safe way.
  std::unique_ptr<Handover> prepare_handover() const;
  void hand_over(Handover& handover) noexcept;
  /// Makes a new stream carry on from `old`'s handover, with the nodes that changed warmed on the recent
  /// input.
  void take_over(const CardStream& old, Handover& handover, const FrameRing& input);
  /// The card's frame from which the output is as good as it will get.
  Frames warm_at() const noexcept { return warm_at_; }
  /// See `copy_detectors`. `old` must be at the same frame.
  void copy_detectors_from(CardStream& old) noexcept;

  const Plan& plan() const { return *live_.plan; }
  bool prints() const { return live_.prints; }
  /// The card's input frames so far.
  Frames position() const noexcept { return position_; }
  /// The card's frames by which the played output is late, or else the printed one.
  Frames delay() const noexcept { return delay_; }

  /// Processes the next block of `input`. It is real-time safe.
  void advance(const FrameRing& input) noexcept;
  /// That block's sound for one of the card's output channels. It is always finite.
  const float* played(Index channel) const noexcept { return outputs_[speakers_[channel]]; }

  /// Throws an Error if a fault has stopped the stream. It may be called during `advance`.
  void throw_if_faulted() const;
  /// Of all the copies. Not during `advance`.
  Incidents incidents() const;

  /// Ends the signal, so that what was held back can be printed.
  void flush();
  /// The printed output from frame `first` of the whole signal on. It may be called during `advance`.
  Printout printout(Frames first) const;

 private:
  void number_printed_frames();
  void note_open_segments() noexcept;
  std::vector<std::string> recent_input(const FrameRing& input, Index copy, Frames frames) const;
  void record_printed(Frames count) noexcept { printed_.write(printed_channels_.data(), count); }

  LivePlan live_;
  Frames block_;
  Settings settings_;
  Frames position_ = 0;
  /// The card's number for the streams' frame 0.
  Frames origin_ = 0;
  Frames warm_at_ = 0;
  Frames delay_ = 0;
  /// Of any output, in the card's frames.
  Frames longest_delay_ = 0;
  std::vector<PacedStream> streams_;
  std::vector<CarriedDetector> detectors_;
  /// Those of a copy that has stopped at a fault, which no longer change.
  std::atomic<const Incidents*> faulted_ = nullptr;

  /// Runs of samples, one a channel, and for each copy in turn its pointers to them.
  std::vector<float> input_runs_;
  std::vector<float> output_runs_;
  std::vector<const float*> inputs_;
  std::vector<float*> outputs_;
  /// For each of the card's output channels, a position in `outputs_`.
  std::vector<Index> speakers_;

  std::vector<float*> printed_channels_;
  FrameRing printed_;
  /// For each printed channel of segments, 1 more than the frame at which the open one began, or 0.
  std::vector<std::atomic<Frames>> open_since_;
  /// The whole signal's numbers for the first real frame, and for the ring's first, which may be silence.
  Frames first_printed_ = 0;
  Frames ring_origin_ = 0;
};

/// A new plan has fallen so far behind that the card's ring no longer has its input.
Error too_slow_for_card();

}  // namespace pl
