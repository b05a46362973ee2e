#pragma once

// The two ends of `run --remote`. A mono pipeline has a stream for each channel of the files.

#include <deque>

#include "apps/daemon/core/message.h"
#include "apps/offline/job_outputs.h"

namespace pl {

/// Turns input files into what each channel's stream takes.
class RemoteFeed {
 public:
  struct Block {
    /// Of the first input. None means the end.
    Frames frames = 0;
    /// For each input, as it was read.
    std::vector<std::string> inputs;
    /// For each channel, as it is sent.
    std::vector<std::string> channels;
    /// The number of its first frame, if that begins a part.
    std::optional<Frames> origin;
  };

  RemoteFeed(const Plan& plan, Sources& sources)
      : plan_(plan), sources_(sources), spare_(plan.inputs.size()) {}

  /// Up to about `most` frames. On a pipe it waits only for the first.
  Block read(Frames most);
  /// Whether some frames were left out, because another input ended first.
  bool has_spare() const;
  /// After an empty block: true if that was a long gap and not the end, so that `read` goes on beyond it.
  bool cross_gap();

 private:
  const Plan& plan_;
  Sources& sources_;
  /// For each input, whether reading has begun since the last long gap.
  std::vector<bool> is_in_part_;
  bool is_at_gap_ = false;
  /// For each input, frames that were read but do not yet make a whole group.
  std::vector<std::string> spare_;
};

/// Puts the channels' frames side by side again, and turns events back into a detector's frames.
class RemoteResults {
 public:
  RemoteResults(const Plan& plan, Index channels, JobOutputs& outputs);

  void add(Index channel, const OutputBlock& block);

 private:
  struct Track {
    Frames known = 0;
    std::string bytes;
    std::deque<ReportedEvent> events;
  };

  const Plan& plan_;
  JobOutputs& outputs_;
  /// By output, and then by channel.
  std::vector<std::vector<Track>> tracks_;
  std::vector<Frames> written_;
};

}  // namespace pl
