#pragma once

#include "apps/daemon/card/microphone.h"
#include "apps/daemon/core/hub.h"

namespace pl {

constexpr Reason kCardReason{"card"};

/// Called with each stream that a capture opens, before any sound goes in.
using OnCaptured = std::function<void(LiveStream&)>;

/// Feeds a sound card to one key of one pipeline for as long as the daemon runs, and opens another stream
/// whenever one ends. The results are for the stream's observers. All calls are on the event loop.
class Capture final : public StreamClient, public std::enable_shared_from_this<Capture> {
 public:
  /// With a `channel`, it hears only that one of the card's.
  Capture(Hub& hub, std::string pipeline, std::string key, std::optional<Index> channel, OnCaptured on_open);

  void follow(std::shared_ptr<const Take> take);
  /// Passes on what has been recorded since the last call.
  void feed();
  /// Tells the stream's observers. False if there is no stream.
  bool complain(const Refusal& refusal);

  bool has_room() const override { return true; }
  void deliver(const Message& message, const Plan& plan) override;

 private:
  void open();
  void refuse(const Refusal& refusal);
  std::vector<Index> choose_columns(const Plan& plan) const;
  bool is_out_of_date();
  void write(LiveStream& stream);

  Hub& hub_;
  StreamRequest request_;
  std::optional<Index> channel_;
  OnCaptured on_open_;

  std::shared_ptr<const Take> take_;
  /// The take's next frame.
  Frames next_ = 0;

  std::weak_ptr<LiveStream> stream_;
  /// The latest revision that the stream is known to be able to follow.
  ServedPtr revision_;
  /// For each value of the stream's frames, the card's channel.
  std::vector<Index> columns_;
  bool is_opening_ = false;
  Moment next_attempt_;
  /// Why no stream could be opened. It is logged once.
  std::string obstacle_;
};

/// The values in one frame of each input.
Index input_channels(const Plan& plan);

}  // namespace pl
