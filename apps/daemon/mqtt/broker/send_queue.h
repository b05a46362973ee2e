#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "apps/daemon/mqtt/broker/connection.h"

namespace pl {

/// The messages that a link has taken on, until the broker has answered each. They go out in order, cut to
/// the size that the broker takes.
///
/// MQTT 3.1.1 can refuse a message only by hanging up, and to send it again for ever would block all the
/// others. So whatever was in flight when a connection ended is sent one at a time on the next. A message
/// that is in flight when three connections in a row end is set aside.
class SendQueue {
 public:
  struct Rejection {
    Publication publication;
    std::string cause;
  };
  /// What has become of the messages since the last receipts, and what is left.
  struct Receipts {
    Index confirmed = 0;
    std::vector<Rejection> rejections;
    Index count = 0;
    Index bytes = 0;
    /// The journal's number for the first that is left.
    std::optional<Index> oldest;
  };

  void add(Publication publication);
  /// Whether the connection has all of them, so that its thread may be asleep.
  bool is_all_sent() const { return items_.empty() || items_.back().packet_id != 0; }

  /// Hands the connection all that may go now.
  void send(Connection& connection);
  void note_answer(const Connection::Answer& answer);
  /// The connection has ended. True if a message may have caused that.
  bool note_end(bool was_hang_up);

  /// Whether the receipts are worth waking the event loop for. A broker's answers come a few at a time, so
  /// they are gathered until all have come, or many, or the first has waited a while.
  bool has_news() const;
  Receipts take_receipts();

 private:
  using Clock = std::chrono::steady_clock;

  struct Item {
    Publication publication;
    /// 0 until this connection has it.
    int packet_id = 0;
    int hang_ups = 0;
  };
  /// A message that was set aside lately. The next of its topic would fare no better unless it is shorter.
  struct Precedent {
    std::size_t bytes;
    Clock::time_point expiry;
  };

  void cut(std::size_t index, Index most_packet_bytes);
  bool has_precedent(const Publication& publication) const;
  /// An empty `rejection` confirms it.
  void finish(std::size_t index, std::string rejection);

  std::deque<Item> items_;
  Index bytes_ = 0;
  std::map<std::string, Precedent> precedents_;
  Receipts receipts_;
  Clock::time_point first_confirmation_;
};

}  // namespace pl
