#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <unordered_map>

#include "apps/daemon/mqtt/broker/link.h"
#include "apps/daemon/mqtt/tally.h"
#include "apps/daemon/protocol.h"

namespace pl {

/// Gives streams' messages their topics, and keeps them until the broker has them. While they wait, the
/// frames of one topic are joined into one message, so a slow link is asked for fewer.
class Publisher {
 public:
  /// Begins with `unconfirmed`, which the last daemon left. `on_room` is called when there is room again.
  Publisher(EventLoop& loop, const ServeOptions& options, BrokerSettings broker,
            std::shared_ptr<Journal> journal, std::deque<Publication> unconfirmed, Tally& tally,
            Task on_room);

  void publish(const Address& address, const Message& message, const Plan& plan, const Origin& origin);
  /// Publishes it on the key's topic for status.
  void announce(const Address& address, std::string text);
  /// Publishes it as an error, and counts it. `members` are more for its object, each after a comma.
  void complain(const Address& address, const Refusal& refusal, std::string_view members = "");

  /// The filters that cover all topics of alarms.
  std::vector<std::string> alarm_filters() const;
  /// Takes note of a message that the broker had retained under one of those.
  void note_retained(const Publication& publication);
  bool has_unchecked_alarms(const Address& address) const { return unchecked_alarms_.contains(address); }
  /// Where the broker's alarms for the key are not those `open` at the input frame `position`, publishes the
  /// difference.
  void correct_alarms(const Address& address, const Plan& plan, const Origin& origin,
                      const Alarms::Open& open, Frames position);

  bool has_room() const { return !is_full_; }
  bool is_up() const { return link_.is_up(); }
  bool is_empty() const { return waiting_.empty() && sent_count_ == 0; }
  Index bytes() const { return waiting_bytes_ + sent_bytes_; }
  /// The journal's number for the first result that the broker has yet to answer.
  std::optional<Index> oldest_unanswered() const;

  /// False if the broker lacks results that are not in the journal either.
  bool finish();

 private:
  struct Waiting {
    Publication publication;
    /// If it holds frames, the number of the next.
    Frames end = 0;
  };

  std::string topic(const Address& address, std::string_view kind) const;
  std::string frames_topic(const Address& address, const Plan& plan, Index output) const;
  std::string active_topic(const Address& address, const Plan& plan, Index output) const;
  void add_frames(const Address& address, const std::string& frames_topic, Frames start, Frames end,
                  StartMembers members, std::string_view frames);
  Waiting& add(const Address& address, Publication publication);
  void write_to_journal(Publication& publication);
  Waiting& enqueue(Publication publication);
  void send_more();
  void take_receipts();
  void set_aside(const SendQueue::Rejection& rejection);
  void adopt_spool();

  const std::string& prefix_;
  /// Empty without --state.
  std::filesystem::path folder_;
  Index most_bytes_;
  std::shared_ptr<Journal> journal_;
  Tally& tally_;
  Task on_room_;
  std::deque<Waiting> waiting_;
  /// By topic, the waiting message that more frames may join.
  std::unordered_map<std::string, Waiting*> growing_;
  /// By topic, the retained messages that have yet to be checked against their key's stream.
  std::map<Address, std::map<std::string, std::string>> unchecked_alarms_;
  Index waiting_bytes_ = 0;
  /// What the link has, as of its last receipts and since.
  Index sent_count_ = 0;
  Index sent_bytes_ = 0;
  std::optional<Index> oldest_sent_;
  bool is_full_ = false;
  Link link_;
};

}  // namespace pl
