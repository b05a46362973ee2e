#pragma once

#include <thread>

#include "apps/daemon/mqtt/broker/redeliveries.h"
#include "apps/daemon/mqtt/broker/send_queue.h"
#include "apps/daemon/mqtt/journal.h"
#include "apps/net/event_loop.h"

namespace pl {

/// A connection to the broker, which a thread of its own makes, and makes again whenever it is lost. That
/// thread appends input to the journal, and flushes the journal before it sends anything. All calls are on
/// the event loop.
class Link {
 public:
  struct Subscription {
    /// Empty for a link that only sends.
    std::string filter;
    Index most_untaken_bytes = 0;
    Redeliveries redeliveries;
    /// What the broker retains under these is received too, once on each connection.
    std::vector<std::string> retained_filters;
  };

  /// `on_news` is called on the loop whenever a question below may have a new answer.
  Link(EventLoop& loop, BrokerSettings settings, std::shared_ptr<Journal> journal, Subscription subscription,
       Task on_news);
  ~Link();

  bool is_up() const;

  /// While nothing is taken, the link soon stops reading, and the broker keeps the rest.
  std::vector<Publication> take(Index most);
  Index untaken_bytes() const;
  /// Its number in the journal.
  std::optional<Index> oldest_untaken() const;

  /// It is sent on each new connection until the broker has answered, or until it is set aside.
  void send(Publication publication);
  SendQueue::Receipts take_receipts();

  /// Disconnects. What has been received can still be taken.
  void close();
  /// Whether nothing more will be received.
  bool is_closed() const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
  std::thread thread_;
};

}  // namespace pl
