#pragma once

// What the two files that use Beast share. They are slow to compile, so rules that may change are
// kept out of them.

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/message.hpp>
#include <utility>

#include "apps/net/websocket.h"

namespace pl {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;

using ErrorCode = boost::system::error_code;
using Tcp = asio::ip::tcp;
using Socket = asio::basic_stream_socket<Tcp, asio::io_context::executor_type>;

/// How long a peer may take over one step: a header, a block of a body, or a closing handshake.
constexpr std::chrono::seconds kPeerTimeout{30};

/// Tells whether a peer is reading, however slowly. Finished writes show that too late: the kernel wakes a
/// writer only when a third of the send buffer is free, and at 4 KB/s a third of 512 KiB takes 40 s. The
/// count of bytes that the peer has yet to acknowledge falls much sooner.
class SendProgress {
 public:
  /// Whether that count has changed since the last call.
  bool has_moved(Socket& socket) {
    int unacknowledged = 0;
    ioctl(socket.native_handle(), SIOCOUTQ, &unacknowledged);
    return std::exchange(unacknowledged_, unacknowledged) != unacknowledged;
  }

 private:
  int unacknowledged_ = 0;
};

/// `ticket` is held for as long as the connection is open.
std::shared_ptr<WebSocket> accept_websocket(Socket socket, http::request<http::empty_body> request,
                                            const Headers& headers, std::shared_ptr<void> ticket);

}  // namespace pl
