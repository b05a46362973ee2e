#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "engine/shape.h"

namespace pl {

/// The NAME and KEY of a topic.
struct Address {
  std::string pipeline;
  std::string key;

  auto operator<=>(const Address&) const = default;

  struct Hash {
    std::size_t operator()(const Address& address) const {
      const std::hash<std::string> hash;
      return 31 * hash(address.pipeline) + hash(address.key);
    }
  };
};

/// The members that a message of frames has between `start` and `frames`, each with its comma, for a given
/// `start`. Any thread may call it.
using StartMembers = std::function<std::string(Index start)>;

/// A message to or from the broker.
struct Publication {
  std::string topic;
  std::string payload;
  /// The broker keeps it for later subscribers, or for input, had kept it from before the subscription.
  bool is_retained = false;
  /// When input first came from the broker. It stays the same when the message is replayed after a crash.
  std::chrono::system_clock::time_point arrival;
  /// Its entry in the journal, or 0. For results that were joined, the first one's.
  Index entry = 0;
  /// Where to say that a result could not be published. Empty if that is nowhere.
  std::string error_topic;
  /// For the parts into which a message of frames may be cut.
  StartMembers members;

  /// At most. A packet also has its type, two lengths, an id and a count of properties.
  Index packet_bytes() const { return std::ssize(topic) + std::ssize(payload) + 10; }
  /// With its bookkeeping.
  Index bytes() const {
    return static_cast<Index>(sizeof(*this) + topic.size() + payload.size() + error_topic.size());
  }
};

}  // namespace pl
