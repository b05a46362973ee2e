#pragma once

#include <thread>

#include "apps/daemon/mqtt/publication.h"
#include "apps/daemon/mqtt/settings.h"
#include "apps/net/event_loop.h"

namespace pl {

/// A connection to the broker at QoS 1, which a thread of its own makes, and makes again whenever it is lost.
/// All calls are on the event loop.
class Link {
 public:
  /// The fates of what was sent.
  struct Receipts {
    Index confirmed = 0;
    /// Why each of the others was turned away for good.
    std::vector<std::string> rejections;
  };

  /// With a `filter` it subscribes, and without one it is for sending. `on_news` is called on the loop
  /// whenever a question below may have a new answer.
  Link(EventLoop& loop, BrokerSettings settings, std::string filter, Task on_news);
  ~Link();

  bool is_up() const;

  /// While nothing is taken, the link soon stops reading, and the broker keeps the rest.
  std::vector<Publication> take(Index most);
  Index untaken_bytes() const;

  /// It is sent on each new connection until the broker has answered.
  void send(Publication publication);
  Receipts take_receipts();
  std::vector<Publication> take_unanswered();

  /// Takes leave of the broker. What has been received can still be taken.
  void close();
  /// Whether nothing more will be received.
  bool is_closed() const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
  std::thread thread_;
};

}  // namespace pl
