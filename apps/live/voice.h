#pragma once

#include "apps/live/frame_ring.h"
#include "apps/live/live_graph.h"
#include "pulse/run/paced_stream.h"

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
};

/// One plan running on a card's input, a block at a time, from the frame `origin` on.
class Voice {
 public:
  Voice(LivePlan live, const CardFormat& card, Frames origin);

  const Plan& plan() const { return *live_.plan; }
  bool prints() const { return live_.prints; }
  /// The card's input frames so far.
  Frames position() const noexcept { return position_; }
  /// The card's frames by which the played output is late, or else the printed one.
  Frames delay() const noexcept { return delay_; }

  void set(Index parameter, double value);

  /// Processes the next block of `input`. It is real-time safe.
  void advance(const FrameRing& input) noexcept;
  /// That block's sound for one of the card's output channels. It is always finite.
  const float* played(Index channel) const noexcept { return outputs_[speakers_[channel]]; }

  /// Ends the signal, so that what was held back can be printed.
  void flush();
  /// The printed output from frame `first` of the whole signal on. It may be called during `advance`.
  Printout printout(Frames first) const;

 private:
  void record_printed(Frames count) noexcept { printed_.write(printed_channels_.data(), count); }

  LivePlan live_;
  Frames block_;
  Frames position_;
  Frames delay_ = 0;
  std::vector<PacedStream> streams_;

  /// Runs of samples, one a channel, and for each copy in turn its pointers to them.
  std::vector<float> input_runs_;
  std::vector<float> output_runs_;
  std::vector<const float*> inputs_;
  std::vector<float*> outputs_;
  /// For each of the card's output channels, a position in `outputs_`.
  std::vector<Index> speakers_;

  std::vector<float*> printed_channels_;
  FrameRing printed_;
  /// The whole signal's numbers for the first real frame, and for the ring's first, which may be silence.
  Frames first_printed_ = 0;
  Frames ring_origin_ = 0;
};

}  // namespace pl
