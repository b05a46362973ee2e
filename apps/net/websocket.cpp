#include <array>
#include <boost/asio/connect.hpp>
#include <boost/beast/websocket/stream.hpp>
#include <deque>
#include <optional>

#include "apps/io/failure.h"
#include "apps/net/beast.h"

namespace pl {
namespace {

namespace ws = beast::websocket;

class BeastSocket final : public WebSocket, public std::enable_shared_from_this<BeastSocket> {
 public:
  BeastSocket(Socket socket, const Headers& headers, std::shared_ptr<void> ticket)
      : stream_(std::move(socket)), deadline_(stream_.get_executor()), ticket_(std::move(ticket)) {
    stream_.read_message_max(0);
    stream_.auto_fragment(false);
    stream_.set_option(ws::stream_base::decorator(AddHeaders{headers}));
  }

  void accept(http::request<http::empty_body> request) {
    handshake_ = [this, request = std::move(request)] {
      stream_.async_accept(request, [self = shared_from_this()](ErrorCode fault) { self->begin(fault); });
    };
  }

  void connect(const std::string& host, const std::string& target) {
    handshake_ = [this, host, target] {
      const auto reply = std::make_shared<ws::response_type>();
      stream_.async_handshake(*reply, host, target, [self = shared_from_this(), reply](ErrorCode fault) {
        if (fault == ws::error::upgrade_declined) return self->end(reply->result_int(), reply->body());
        self->begin(fault);
      });
    };
  }

  void start(std::shared_ptr<Listener> listener) override {
    listener_ = std::move(listener);
    set_deadline();
    std::exchange(handshake_, nullptr)();
  }

  void send(std::string message, bool is_text) override {
    const auto owner = std::make_shared<const std::string>(std::move(message));
    enqueue({*owner, owner, is_text});
  }

  void send_binary(std::string_view bytes, std::shared_ptr<const void> owner) override {
    enqueue({bytes, std::move(owner), /*is_text=*/false});
  }

  void resume() override {
    if (!is_open_ || is_reading_ || !(close_reason_ || listener_->wants_input())) return;
    is_reading_ = true;
    read(0);
  }

  bool is_peer_reading() override { return progress_.has_moved(stream_.next_layer()); }

  void close(int code, std::string_view reason) override {
    if (close_reason_ || !listener_) return;
    close_reason_.emplace(static_cast<ws::close_code>(code),
                          beast::string_view(reason.data(), reason.size()));
    set_deadline();
    write();
    resume();
  }

 private:
  struct AddHeaders {
    Headers headers;
    void operator()(ws::request_type& request) const { add_to(request); }
    void operator()(ws::response_type& response) const { add_to(response); }
    void add_to(http::fields& fields) const {
      for (const auto& [name, value] : headers) fields.set(name, value);
    }
  };

  struct Outgoing {
    std::string_view bytes;
    std::shared_ptr<const void> owner;
    bool is_text;
  };

  void enqueue(Outgoing message) {
    if (close_reason_ || !listener_) return;
    queue_.push_back(std::move(message));
    write();
  }

  void begin(ErrorCode fault) {
    if (fault) return end(0, fault.message());
    if (!close_reason_) deadline_.cancel();
    is_open_ = true;
    resume();
    write_next();
  }

  void read(std::size_t filled) {
    stream_.async_read_some(asio::buffer(piece_) + filled,
                            [self = shared_from_this(), filled](ErrorCode fault, std::size_t bytes) {
                              self->take_piece(fault, filled + bytes);
                            });
  }

  void take_piece(ErrorCode fault, std::size_t bytes) {
    if (fault) return end(0, fault.message());
    // Beast stops after 1,536 bytes of a frame. Handing those over alone would cost a stream two turns.
    const bool is_within_frame = stream_.read_size_hint(1) > 1;
    if (is_within_frame && bytes < piece_.size() && stream_.next_layer().available(fault) > 0)
      return read(bytes);
    if (const auto listener = listener_; listener && !close_reason_) {
      listener->on_piece({piece_.data(), bytes}, stream_.got_text(), stream_.is_message_done());
    }
    is_reading_ = false;
    resume();
  }

  void write() {
    if (!is_open_ || is_writing_ || (queue_.empty() && !close_reason_)) return;
    is_writing_ = true;
    if (queue_.empty() && close_reason_) {
      return stream_.async_close(*close_reason_,
                                 [self = shared_from_this()](ErrorCode) { self->end(0, "closed"); });
    }
    stream_.text(queue_.front().is_text);
    stream_.async_write(asio::buffer(queue_.front().bytes),
                        [self = shared_from_this()](ErrorCode fault, std::size_t) {
                          if (fault) return self->end(0, fault.message());
                          self->queue_.pop_front();
                          self->is_writing_ = false;
                          if (self->close_reason_ && self->is_open_) self->set_deadline();
                          self->write_next();
                        });
  }

  void write_next() {
    if (const auto listener = listener_; listener && queue_.empty() && !close_reason_) listener->on_drained();
    write();
  }

  void set_deadline() {
    progress_.has_moved(stream_.next_layer());
    deadline_.expires_after(kPeerTimeout);
    deadline_.async_wait([self = shared_from_this()](ErrorCode cancelled) {
      if (cancelled) return;
      self->is_open_ && self->is_peer_reading() ? self->set_deadline() : self->end(0, "no answer");
    });
  }

  void end(unsigned status, std::string_view detail) {
    is_open_ = false;
    deadline_.cancel();
    ErrorCode ignored;
    stream_.next_layer().close(ignored);
    ticket_.reset();
    if (const auto listener = std::exchange(listener_, nullptr))
      listener->on_closed(static_cast<int>(status), detail);
  }

  ws::stream<Socket, /*deflateSupported=*/false> stream_;
  asio::steady_timer deadline_;
  SendProgress progress_;
  std::shared_ptr<void> ticket_;
  Task handshake_;
  std::shared_ptr<Listener> listener_;
  std::array<char, 16384> piece_;
  std::deque<Outgoing> queue_;
  std::optional<ws::close_reason> close_reason_;
  bool is_open_ = false;
  bool is_reading_ = false;
  bool is_writing_ = false;
};

}  // namespace

std::shared_ptr<WebSocket> accept_websocket(Socket socket, http::request<http::empty_body> request,
                                            const Headers& headers, std::shared_ptr<void> ticket) {
  const auto accepted = std::make_shared<BeastSocket>(std::move(socket), headers, std::move(ticket));
  accepted->accept(std::move(request));
  return accepted;
}

std::shared_ptr<WebSocket> connect_websocket(EventLoop& loop, const Authority& server,
                                             const std::string& target, const Headers& headers) {
  Socket socket(loop.context());
  try {
    asio::connect(socket, Tcp::resolver(loop.context()).resolve(server.host, server.port));
    socket.set_option(Tcp::no_delay(true));
  } catch (const boost::system::system_error& fault) {
    throw Failure(to_string(server), fmt::format("cannot connect ({})", fault.code().message()),
                  "check the address, and that 'pulseline serve' runs there");
  }
  const auto connected = std::make_shared<BeastSocket>(std::move(socket), headers, nullptr);
  connected->connect(to_string(server), target);
  return connected;
}

}  // namespace pl
