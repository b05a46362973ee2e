#pragma once

#include <string>

#include "engine/shape.h"

namespace pl {

/// A message to or from the broker.
struct Publication {
  std::string topic;
  std::string payload;
  /// The broker had stored it before the subscription was made.
  bool is_retained = false;

  /// With its bookkeeping.
  Index bytes() const { return std::ssize(topic) + std::ssize(payload) + 128; }
};

}  // namespace pl
