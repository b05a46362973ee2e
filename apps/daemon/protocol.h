#pragma once

// The JSON that clients send and get.

#include "apps/daemon/core/live_stream.h"

namespace pl {

/// Where a stream lies in its client's signal.
struct Origin {
  /// The client's number for the stream's first input frame.
  Frames frame = 0;
  /// The wall-clock time of the client's frame 0, if it is known.
  std::optional<Timestamp> start;
};

/// One object for each message, but for a block of events, one for each event.
std::vector<std::string> format_message(const Message& message, const Plan& plan, const Origin& origin = {});

/// A block's frames as a JSON array of arrays, and as float32.
std::string format_frames(const OutputBlock& block, const Plan& plan);
FrameBlock pack_frames(const OutputBlock& block, const Plan& plan);

/// The frames of an input that begin at frame `start` of the first.
std::string format_input(const Port& port, Frames start, const FrameBlock& frames);

/// The stream's ports and parameters, and the frames from which it carries on.
std::string format_ready(const LiveStream& stream);

/// An entry of /v1/streams, and one of /v1/pipelines.
std::string format_stream(const LiveStream& stream);
std::string format_pipeline(const Served& served, Index streams);

std::string format_refusal(const Refusal& refusal);

/// Does what a client's text message asks. Throws a Refusal if it makes no sense.
void apply_command(std::string_view text, LiveStream& stream);
/// The same for a watcher, which may only change parameters.
void apply_watcher_command(std::string_view text, LiveStream& stream);

}  // namespace pl
