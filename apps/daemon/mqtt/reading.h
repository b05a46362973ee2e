#pragma once

// The messages that sensors send. Nothing here knows of a broker or a stream.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "apps/io/timestamps.h"
#include "engine/op.h"

namespace pl {

constexpr Index kLongestReading = Index{4} << 20;

/// What a pipeline takes from a sensor.
struct FrameFormat {
  FrameType type;
  /// The members of an object that are a frame's values, in order. If empty, the first object shows them.
  std::vector<std::string> channels;
};

/// The times that one member of a message gives.
struct MessageClock {
  std::string name;
  /// One for the first frame, or one for each. They are in seconds if the unit is known.
  std::vector<double> times;
  bool has_unit = false;
  /// The first of them, if this is a wall clock.
  std::optional<Timestamp> wall;
};

struct Reading {
  /// The sensor's number for the first frame.
  std::optional<Frames> start;
  /// Those that are usually the steadier come first.
  std::vector<MessageClock> clocks;
  /// Whole frames, finite in the format's precision, but with NaN for what is missing.
  std::vector<double> values;
  /// The channels that were chosen, if the format named none and a frame was an object.
  std::vector<std::string> channels;
  /// The whole message, if it is a `flush` or a `set` and so has no frames.
  std::string command;
  bool is_flush = false;
};

/// Throws an Error if any part of the message is wrong.
Reading parse_reading(std::string_view message, const FrameFormat& format);

}  // namespace pl
