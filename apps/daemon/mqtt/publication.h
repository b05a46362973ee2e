#pragma once

#include <chrono>
#include <string>

#include "engine/shape.h"

namespace pl {

/// A message to or from the broker.
struct Publication {
  std::string topic;
  std::string payload;
  /// The broker keeps it for later subscribers, or for input, had kept it from before the subscription.
  bool is_retained = false;
  /// When input first came from the broker. It stays the same when the message is replayed after a crash.
  std::chrono::system_clock::time_point arrival;

  /// With its bookkeeping.
  Index bytes() const { return std::ssize(topic) + std::ssize(payload) + 128; }
};

}  // namespace pl
