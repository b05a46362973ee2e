#pragma once

#include <optional>

#include "apps/io/input_file.h"
#include "apps/net/websocket.h"

namespace pl {

struct HttpRequest {
  std::string method;
  /// The path and the query, still encoded.
  std::string target;
  Headers headers;
  std::optional<Index> content_length;
  bool is_upgrade = false;

  /// Its values joined by commas, or empty.
  std::string header(const std::string& name) const;
};

struct HttpResponse {
  int status = 200;
  Headers headers;
  std::string body;
  /// Sent in place of `body`, a block at a time.
  std::shared_ptr<InputFile> file;
  /// Held until the response has been sent.
  std::shared_ptr<void> memory;
};

/// A request whose header has come. It ends with `respond` or `upgrade`, now or later, on the event loop.
class HttpExchange {
 public:
  virtual ~HttpExchange() = default;

  virtual const HttpRequest& request() const = 0;
  /// Hands over the body in pieces, until the last or until there is a response.
  virtual void read_body(std::function<void(std::string_view piece, bool is_last)> reader) = 0;
  /// After the body: calls `tell` if the client hangs up before there is a response.
  virtual void on_hang_up(std::function<void()> tell) = 0;
  /// For whichever response follows.
  virtual void add_header(const std::string& name, const std::string& value) = 0;
  virtual void respond(HttpResponse response) = 0;
  virtual std::shared_ptr<WebSocket> upgrade() = 0;
};

class HttpServer {
 public:
  using Handler = std::function<void(const std::shared_ptr<HttpExchange>&)>;
  /// Is told how many connections a new one makes. That one holds the result until it closes. If this throws
  /// a runtime_error, it gets a 503 with the message.
  using Admission = std::function<std::shared_ptr<void>(Index count)>;

  /// Takes the port, or throws a Failure. Nobody is answered before `start`.
  HttpServer(EventLoop& loop, const Authority& address);
  ~HttpServer();

  Authority address() const;
  bool is_loopback() const;

  void start(Handler handler, Admission admit);
  void stop_accepting();
  /// Whether any request or WebSocket is under way.
  bool is_busy() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace pl
