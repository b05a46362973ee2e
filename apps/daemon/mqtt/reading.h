#pragma once

// The messages that sensors send. Nothing here knows of a broker or a stream.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/op.h"

namespace pl {

constexpr Index kLongestReading = Index{4} << 20;

/// What a pipeline takes from a sensor.
struct FrameFormat {
  FrameType type;
  /// The members of an object that are a frame's values, in order. If empty, the first object shows them.
  std::vector<std::string> channels;
};

struct Reading {
  /// The sensor's number for the first frame.
  std::optional<Frames> start;
  /// Whole frames, finite in the format's precision.
  std::vector<double> values;
  /// The channels that were chosen, if the format named none and a frame was an object.
  std::vector<std::string> channels;
  /// The whole message, if it is a `flush` or a `set` and so has no frames.
  std::string command;
};

/// Throws an Error if any part of the message is wrong.
Reading parse_reading(std::string_view message, const FrameFormat& format);

}  // namespace pl
