#pragma once

#include "pulse/run/paced_stream.h"
#include "web/native/request.h"

namespace pl::web {

/// A pipeline in an AudioWorklet. Web Audio has a buffer for each channel, and here these lie one after the
/// other: those of all the inputs, and those of all the outputs that are sound. The frames of any other
/// output wait in a backlog, since the callback may not allocate a message for them.
class AudioNode {
 public:
  /// `block` frames come at a time, at `rate`. Each backlog holds `backlog_seconds`.
  AudioNode(const Request& request, double rate, Frames block, double backlog_seconds);

  const Plan& plan() const { return stream_.plan(); }
  /// Whether the plan's first output is sound.
  bool plays() const { return plays_; }
  Frames delay() const { return plays_ ? stream_.delay(0) : 0; }
  StreamState& state() { return stream_.state(); }

  float* input() { return input_.data(); }
  const float* output() const { return output_.data(); }
  /// One block. It is real-time safe.
  void process() noexcept;
  void reset() noexcept;

  /// Empties an output's backlog, into the form of `encode_frames`.
  std::string take(Index output);
  /// The number of the first frame in that backlog. One that fills up is dropped, so this may jump.
  Frames backlog_start(Index output) const;

 private:
  /// The plan, and whether its first output is sound.
  using Planned = std::pair<std::shared_ptr<const Plan>, bool>;
  static Planned plan_for(const Request& request, double rate, Frames block);
  AudioNode(const Planned& planned, double rate, Frames block, double backlog_seconds);

  void interleave_inputs() noexcept;
  void keep(Index output, Frames share, Frames real) noexcept;

  PacedStream stream_;
  bool plays_;
  Frames block_;
  std::vector<float> input_;
  std::vector<float> output_;
  /// A block for each port, interleaved.
  std::vector<std::vector<float>> blocks_;
  std::vector<float*> block_pointers_;
  /// For each output: its share of the current block, and the frames delivered before that.
  std::vector<std::pair<Frames, Frames>> counts_;
  std::vector<FrameQueue> backlogs_;
};

}  // namespace pl::web
