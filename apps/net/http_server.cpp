#include "apps/net/http_server.h"

#include <array>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/websocket/rfc6455.hpp>

#include "apps/io/failure.h"
#include "apps/io/text.h"
#include "apps/net/beast.h"

namespace pl {
namespace {

constexpr std::size_t kBlockBytes = 1 << 16;
/// How every response begins.
constexpr std::string_view kProtocol = "HTTP/1.1 ";

/// What a server's connections share. Each holds a copy of `open`, and during a request one of `busy`, so the
/// pointers' use counts are the numbers of open and of busy connections.
struct Shared {
  HttpServer::Handler handler;
  HttpServer::Admission admit;
  std::shared_ptr<void> open = std::make_shared<char>();
  std::shared_ptr<void> busy = std::make_shared<char>();
};

/// In the form that the routes' own refusals have.
HttpResponse refusal(int status, std::string_view reason, std::string_view message) {
  return {status,
          {{"content-type", "application/json"}},
          fmt::format(R"({{"type":"error","reason":"{}","message":"{}"}})", reason, message) + '\n'};
}

class Connection final : public HttpExchange, public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, const Shared& shared, std::shared_ptr<void> memory)
      : socket_(std::move(socket)),
        deadline_(socket_.get_executor()),
        shared_(shared),
        open_(shared.open),
        memory_(std::move(memory)) {}

  void read_header() {
    busy_.reset();
    request_ = {};
    added_.clear();
    has_responded_ = false;
    parser_ = std::make_unique<http::request_parser<http::buffer_body>>();
    parser_->body_limit(UINT64_MAX);
    parser_->header_limit(32768);
    http::async_read_header(socket_, buffer_, *parser_, then(&Connection::take_header));
  }

  const HttpRequest& request() const override { return request_; }

  void read_body(std::function<void(std::string_view, bool)> reader) override {
    reader_ = std::move(reader);
    buffer_.reserve(kBlockBytes);
    if (lower_case(request_.header("expect")) != "100-continue") return read_piece({});
    block_ = "HTTP/1.1 100 Continue\r\n\r\n";
    asio::async_write(socket_, asio::buffer(block_), then(&Connection::read_piece));
  }

  void on_hang_up(std::function<void()> tell) override {
    socket_.async_receive(asio::buffer(&peeked_, 1), Socket::message_peek,
                          [self = shared_from_this(), tell = std::move(tell)](ErrorCode fault, std::size_t) {
                            if (fault && !self->has_responded_) self->probe_client(tell);
                          });
  }

  void add_header(const std::string& name, const std::string& value) override { added_.emplace(name, value); }

  void respond(HttpResponse response) override {
    if (std::exchange(has_responded_, true)) return;
    ErrorCode ignored;
    socket_.cancel(ignored);  // The watch for a hang-up.
    keeps_alive_ = parser_ && parser_->is_done() && parser_->keep_alive();
    response.headers.merge(added_);
    response.headers.emplace("connection", keeps_alive_ ? "keep-alive" : "close");
    const Index length = response.file ? response.file->size().value_or(0) : std::ssize(response.body);
    if (response.status != 204) response.headers.emplace("content-length", std::to_string(length));

    block_ = fmt::format("{}{} {}\r\n", kProtocol.substr(std::exchange(sent_ahead_, 0)), response.status,
                         std::string(http::obsolete_reason(http::int_to_status(response.status))));
    for (const auto& [name, value] : response.headers) block_ += name + ": " + printable(value) + "\r\n";
    block_ += "\r\n";
    if (request_.method != "HEAD") {
      block_ += response.body;
      file_ = std::move(response.file);
      response_memory_ = std::move(response.memory);
    }
    asio::async_write(socket_, asio::buffer(block_), then(&Connection::write_more));
  }

  std::shared_ptr<WebSocket> upgrade() override {
    return accept_websocket(std::move(socket_), http::request<http::empty_body>(parser_->get().base()),
                            added_,
                            std::make_shared<std::array<Ticket, 3>>(
                                std::array{std::move(open_), std::move(busy_), std::move(memory_)}));
  }

 private:
  using Ticket = std::shared_ptr<void>;

  /// The handler of every read and write, each of which must end in time.
  struct Continuation {
    std::shared_ptr<Connection> self;
    void (Connection::*next)(ErrorCode);

    void operator()(ErrorCode fault, std::size_t /*bytes*/) const {
      self->deadline_.cancel();
      (*self.*next)(fault);
    }
  };

  Continuation then(void (Connection::*next)(ErrorCode)) {
    set_deadline();
    return {shared_from_this(), next};
  }

  void set_deadline() {
    progress_.has_moved(socket_);
    deadline_.expires_after(kPeerTimeout);
    deadline_.async_wait([self = shared_from_this()](ErrorCode cancelled) {
      if (cancelled) return;
      if (self->progress_.has_moved(self->socket_)) return self->set_deadline();
      self->socket_.close(cancelled);
    });
  }

  /// Tells a client that has gone from one that has only shut down its sending side. The first bytes of the
  /// response are always the same, so they are sent early: a client that has gone answers them with a reset.
  void probe_client(const std::function<void()>& tell) {
    ErrorCode fault;
    socket_.non_blocking(true, fault);
    sent_ahead_ = socket_.write_some(asio::buffer(kProtocol), fault);
    if (fault && fault != asio::error::would_block) return tell();
    socket_.async_wait(Socket::wait_error, [tell](ErrorCode cancelled) {
      if (!cancelled) tell();
    });
  }

  void refuse(ErrorCode fault) {
    reader_ = nullptr;
    if (fault == http::error::end_of_stream || fault.category() != make_error_code(http::error{}).category())
      return;
    if (fault == http::error::header_limit)
      return respond(refusal(431, "too_large", "the header is over the limit of 32 KiB; send a shorter one"));
    respond(refusal(400, "bad_request",
                    fmt::format("the request is not valid HTTP ({}); check the client", fault.message())));
  }

  void take_header(ErrorCode fault) {
    if (fault) return refuse(fault);
    busy_ = shared_.busy;
    const auto& header = parser_->get();
    request_ = {.method = std::string(header.method_string()),
                .target = std::string(header.target()),
                .is_upgrade = beast::websocket::is_upgrade(header)};
    if (const auto length = parser_->content_length())
      request_.content_length = std::min<std::uint64_t>(*length, INT64_MAX);
    for (const auto& field : header) {
      request_.headers.emplace(lower_case(std::string(field.name_string())), std::string(field.value()));
    }
    shared_.handler(shared_from_this());
  }

  void read_piece(ErrorCode fault) {
    if (fault) return refuse(fault);
    block_.resize(kBlockBytes);
    parser_->get().body() = {.data = block_.data(), .size = block_.size()};
    if (parser_->is_done()) return take_piece({});
    http::async_read_some(socket_, buffer_, *parser_, then(&Connection::take_piece));
  }

  void take_piece(ErrorCode fault) {
    if (fault && fault != http::error::need_buffer) return refuse(fault);
    const bool is_last = parser_->is_done();
    reader_({block_.data(), block_.size() - parser_->get().body().size}, is_last);
    if (!is_last && !has_responded_) return read_piece({});
    reader_ = nullptr;
  }

  void write_more(ErrorCode fault) {
    if (fault) return;
    try {
      block_ = file_ ? file_->peek(1) : "";
    } catch (const Failure&) {
      return;  // The client sees that the body falls short of its length.
    }
    if (!block_.empty()) {
      file_->skip(std::ssize(block_));
      return asio::async_write(socket_, asio::buffer(block_), then(&Connection::write_more));
    }
    file_.reset();
    response_memory_.reset();
    block_.shrink_to_fit();
    buffer_.shrink_to_fit();
    if (keeps_alive_) return read_header();
    busy_.reset();
    socket_.shutdown(Socket::shutdown_send, fault);
    discard_input(fault);
  }

  /// Closing with input unread would reset the connection, and the client might never see the response.
  void discard_input(ErrorCode fault) {
    if (fault) return;
    block_.resize(kBlockBytes / 4);
    socket_.async_read_some(asio::buffer(block_), then(&Connection::discard_input));
  }

  Socket socket_;
  asio::steady_timer deadline_;
  const Shared& shared_;
  Ticket open_;
  Ticket busy_;
  Ticket memory_;
  Ticket response_memory_;
  SendProgress progress_;
  beast::flat_buffer buffer_{4 * kBlockBytes};
  std::unique_ptr<http::request_parser<http::buffer_body>> parser_;
  HttpRequest request_;
  std::function<void(std::string_view, bool)> reader_;
  Headers added_;
  std::string block_;
  std::shared_ptr<InputFile> file_;
  /// The bytes of the response that a probe has sent.
  std::size_t sent_ahead_ = 0;
  char peeked_ = 0;
  bool has_responded_ = false;
  bool keeps_alive_ = false;
};

}  // namespace

std::string HttpRequest::header(const std::string& name) const {
  std::string joined;
  for (auto [at, end] = headers.equal_range(name); at != end; ++at)
    joined += (joined.empty() ? "" : ",") + at->second;
  return joined;
}

struct HttpServer::Parts {
  asio::basic_socket_acceptor<Tcp, asio::io_context::executor_type> acceptor;
  asio::steady_timer pause;
  Shared shared;

  void accept() {
    acceptor.async_accept([this](ErrorCode fault, Socket socket) {
      if (!acceptor.is_open()) return;
      if (fault) {  // Most likely there is no descriptor left, and trying again at once would spin.
        pause.expires_after(std::chrono::milliseconds(100));
        return pause.async_wait([this](ErrorCode) { accept(); });
      }
      accept();
      socket.set_option(Tcp::no_delay(true), fault);
      socket.set_option(Socket::keep_alive(true), fault);
      // Left to grow, the buffer would hide for a long time whether a slow reader is reading at all.
      socket.set_option(Socket::send_buffer_size(4 * kBlockBytes), fault);
      const Index count = shared.open.use_count();
      std::shared_ptr<void> memory;
      std::string cause;
      try {
        memory = shared.admit(count);
      } catch (const std::runtime_error& limit) {
        cause = limit.what();
      }
      const auto connection = std::make_shared<Connection>(std::move(socket), shared, std::move(memory));
      cause.empty() ? connection->read_header() : connection->respond(refusal(503, "limit", cause));
    });
  }
};

HttpServer::HttpServer(EventLoop& loop, const Authority& address) try {
  const Tcp::endpoint endpoint = *Tcp::resolver(loop.context()).resolve(address.host, address.port).begin();
  parts_ = std::make_unique<Parts>(Parts{{loop.context(), endpoint}, asio::steady_timer(loop.context())});
} catch (const boost::system::system_error& fault) {
  throw Failure(to_string(address), fmt::format("cannot listen there ({})", fault.code().message()),
                "choose another address with --listen");
}

HttpServer::~HttpServer() = default;

Authority HttpServer::address() const {
  const Tcp::endpoint endpoint = parts_->acceptor.local_endpoint();
  return {endpoint.address().to_string(), std::to_string(endpoint.port())};
}

bool HttpServer::is_loopback() const { return parts_->acceptor.local_endpoint().address().is_loopback(); }

void HttpServer::start(Handler handler, Admission admit) {
  parts_->shared.admit = std::move(admit);
  parts_->shared.handler = std::move(handler);
  parts_->accept();
}

void HttpServer::stop_accepting() { parts_->acceptor.close(); }

bool HttpServer::is_busy() const { return parts_->shared.busy.use_count() > 1; }

}  // namespace pl
