#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/digest.h"
#include "engine/shape.h"

namespace pl {

/// Recognises input that comes a second time because its acknowledgement was lost, with a connection or in a
/// crash. The broker sends such a message with its old packet id, and marks it DUP. The mark alone says
/// little, since the first copy may never have arrived.
class Redeliveries {
 public:
  /// Remembers the message. True if the last one with this id was the same, and is recent.
  bool note(std::uint16_t packet_id, std::string_view topic, std::string_view payload) {
    // Ids come round after 65,535 messages, and a sensor at rest may send the same bytes for ever.
    constexpr Index kRecent = 1 << 15;
    Digest digest;
    digest.add_bytes(topic);
    digest.add_bytes(payload);
    if (packet_id >= seen_.size()) seen_.resize(packet_id + 1);
    Seen& seen = seen_[packet_id];
    const bool is_same = seen.digest == digest.value() && count_ - seen.count < kRecent;
    seen = {digest.value(), count_++};
    return is_same;
  }

 private:
  struct Seen {
    std::uint64_t digest = 0;
    Index count = 0;
  };

  std::vector<Seen> seen_;
  Index count_ = 0;
};

}  // namespace pl
