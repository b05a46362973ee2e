#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "apps/net/event_loop.h"
#include "apps/net/url.h"

namespace pl {

/// Names are in lower case.
using Headers = std::multimap<std::string, std::string>;

/// Either end of a WebSocket. All calls, both ways, are on the event loop.
class WebSocket {
 public:
  /// The socket keeps its listener alive until `on_closed`.
  class Listener {
   public:
    virtual ~Listener() = default;
    /// A message comes in pieces, so that a long one takes no memory.
    virtual void on_piece(std::string_view bytes, bool is_text, bool is_last) = 0;
    /// While this is false nothing is read, and so TCP slows the sender. `resume` asks again.
    virtual bool wants_input() const { return true; }
    /// All that was sent has been written. Also called once the handshake is over.
    virtual void on_drained() = 0;
    /// The last call. A `status` other than 0 is that of a refused handshake, and `detail` is then its body.
    virtual void on_closed(int status, std::string_view detail) = 0;
  };

  virtual ~WebSocket() = default;

  virtual void start(std::shared_ptr<Listener> listener) = 0;
  /// The queue has no bound of its own, so a sender waits for `on_drained`.
  virtual void send(std::string message, bool is_text) = 0;
  /// The same without a copy. `owner` keeps the bytes valid, and is held until they have been written.
  virtual void send_binary(std::string_view bytes, std::shared_ptr<const void> owner) = 0;
  virtual void resume() = 0;
  /// Whether the peer has taken any bytes since this was last asked.
  virtual bool is_peer_reading() = 0;
  /// Closes after what has been sent. Input is discarded meanwhile, or a peer that is stuck in sending would
  /// never come to read the reason.
  virtual void close(int code, std::string_view reason) = 0;
};

/// Connects at once, or throws a Failure. The handshake follows `start`.
std::shared_ptr<WebSocket> connect_websocket(EventLoop& loop, const Authority& server,
                                             const std::string& target, const Headers& headers);

}  // namespace pl
