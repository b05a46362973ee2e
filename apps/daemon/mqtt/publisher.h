#pragma once

#include <deque>
#include <filesystem>
#include <unordered_map>

#include "apps/daemon/mqtt/link.h"
#include "apps/daemon/mqtt/tally.h"

namespace pl {

/// The NAME and KEY of a topic.
struct Address {
  std::string pipeline;
  std::string key;

  auto operator<=>(const Address&) const = default;
};

/// Gives streams' messages their topics, and keeps them until the broker has them. While they wait, the
/// frames of one topic are joined into one message, so a slow link is asked for fewer.
class Publisher {
 public:
  /// Begins with what the last daemon left in the --state folder. `on_room` ends each spell with no room.
  Publisher(EventLoop& loop, const ServeOptions& options, BrokerSettings broker, Tally& tally, Task on_room);

  /// `origin` is the sensor's number for the stream's first input frame.
  void publish(const Address& address, const Message& message, const Plan& plan, Frames origin);
  /// Publishes it as an error, and counts it. `members` are more for its object, each after a comma.
  void complain(const Address& address, const Refusal& refusal, std::string_view members = "");

  bool has_room() const { return !is_full_; }
  bool is_up() const { return link_.is_up(); }
  bool is_empty() const { return waiting_.empty() && sent_bytes_.empty(); }
  Index bytes() const { return bytes_; }

  /// Leaves what the broker has not had in the --state folder. False if it is lost instead.
  bool finish();

 private:
  struct Waiting {
    Publication publication;
    /// If it holds frames, the number of the next.
    Frames end = 0;
  };

  std::string topic(const Address& address, std::string_view kind) const;
  std::string frames_topic(const Address& address, const Plan& plan, Index output) const;
  void add_frames(const std::string& topic, Frames start, Frames end, std::string_view frames);
  Waiting& add(Publication publication);
  void send_more();
  void take_receipts();
  void restore();

  const std::string& prefix_;
  /// Empty without --state.
  std::filesystem::path spool_;
  Tally& tally_;
  Task on_room_;
  std::deque<Waiting> waiting_;
  /// By topic, the waiting message that more frames may join.
  std::unordered_map<std::string, Waiting*> growing_;
  /// The size of each message that the link has.
  std::deque<Index> sent_bytes_;
  Index bytes_ = 0;
  bool is_full_ = false;
  /// How many answers are still to come before the spool is of no more use.
  Index spooled_ = 0;
  Link link_;
};

}  // namespace pl
