#pragma once

// What the two files that use Beast share. They are slow to compile, so they hold no policy.

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/message.hpp>

#include "apps/net/websocket.h"

namespace pl {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;

using ErrorCode = boost::system::error_code;
using Tcp = asio::ip::tcp;
using Socket = asio::basic_stream_socket<Tcp, asio::io_context::executor_type>;

/// How long a peer may take over one step: a header, a block of a body, or a closing handshake.
constexpr std::chrono::seconds kPatience{30};

/// `ticket` is held for as long as the connection is open.
std::shared_ptr<WebSocket> accept_websocket(Socket socket, http::request<http::empty_body> request,
                                            const Headers& headers, std::shared_ptr<void> ticket);

}  // namespace pl
