#pragma once

#include "apps/daemon/core/message.h"
#include "apps/net/websocket.h"

namespace pl {

/// A stream's route on a daemon.
struct RemoteAddress {
  Authority server;
  std::string target;
  Headers headers;
};

/// The client's end of one served stream. Whatever goes wrong is thrown from the event loop.
class RemoteLink final : public WebSocket::Listener {
 public:
  struct Handlers {
    /// The plan has only ports and parameters, and is in float32, as the wire is.
    std::function<void(Plan)> on_ready;
    std::function<void(OutputBlock)> on_block;
    std::function<void(const End&)> on_end;
    Task on_drained;
  };

  static std::shared_ptr<RemoteLink> open(EventLoop& loop, const RemoteAddress& address, Handlers handlers);

  void send_frames(std::string bytes) { send(std::move(bytes), /*is_text=*/false); }
  void send_change(const std::string& name, double value, Frames ramp);
  void send_flush() { send(R"({"type":"flush"})", /*is_text=*/true); }
  bool is_drained() const { return is_drained_; }

  void on_piece(std::string_view bytes, bool is_text, bool is_last) override;
  void on_drained() override;
  void on_closed(int status, std::string_view detail) override;

 private:
  void send(std::string message, bool is_text);
  void take_text(std::string_view text);
  void take_frames(std::string_view bytes);
  Index find_output(const std::string& name) const;

  std::string place_;
  std::shared_ptr<WebSocket> socket_;
  Handlers handlers_;
  Plan plan_;
  std::string message_;
  Frames received_ = 0;
  bool is_drained_ = false;
  bool has_ended_ = false;
};

}  // namespace pl
