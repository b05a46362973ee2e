#include "apps/daemon/http/stream_sockets.h"

#include <fmt/format.h>

#include "apps/daemon/http/access.h"
#include "apps/daemon/protocol.h"
#include "apps/io/formats/pcm.h"
#include "apps/io/text.h"

namespace pl {
namespace {

constexpr Index kLongestText = Index{1} << 16;
constexpr Index kMessageOverhead = 64;

/// A WebSocket to which a stream's messages go.
class Peer : public WebSocket::Listener, public StreamClient {
 public:
  Peer(const HttpCall& call, StreamPtr stream, Index most_unsent)
      : stream_(std::move(stream)), most_unsent_(most_unsent) {
    for (const std::string& protocol : split_list(call.request().header("sec-websocket-protocol"), ',')) {
      if (protocol == kSubprotocol) call.exchange().add_header("Sec-WebSocket-Protocol", protocol);
    }
    socket_ = call.exchange().upgrade();
  }

  WebSocket& socket() { return *socket_; }

  void send(std::string text) {
    unsent_ += std::ssize(text) + kMessageOverhead;
    socket_->send(std::move(text), /*is_text=*/true);
  }
  void send(const FrameBlock& frames) {
    unsent_ += std::ssize(frames.bytes()) + kMessageOverhead;
    socket_->send_binary(frames.bytes(), frames.owner());
  }

  bool has_room() const override { return unsent_ < most_unsent_; }
  void on_drained() override { unsent_ = 0; }

  void deliver(const Message& message, const Plan& plan) override {
    for (std::string& text : format_message(message, plan)) send(std::move(text));
    if (!is_last(message)) return;
    stream_.reset();
    const auto* problem = std::get_if<Problem>(&message);
    const Reason reason =
        problem != nullptr ? problem->refusal.reason() : Reason{.name = "end", .close_code = 1000};
    socket_->close(reason.close_code, reason.name);
  }

 protected:
  /// Null once it has let go. Call it through a copy, since it may let go during the call.
  StreamPtr stream_;

 private:
  std::shared_ptr<WebSocket> socket_;
  Index most_unsent_;
  Index unsent_ = 0;
};

class ClientPeer final : public Peer {
 public:
  ClientPeer(const HttpCall& call, const StreamPtr& stream, ElementType format, Index message_mib)
      : Peer(call, stream, kLeastQueueBytes), format_(format), message_mib_(message_mib) {}

  void deliver(const Message& message, const Plan& plan) override {
    const auto* block = std::get_if<OutputBlock>(&message);
    if (block == nullptr || block->output > 0 || block->frames.bytes().empty())
      return Peer::deliver(message, plan);
    send(pack_frames(*block, plan));
  }

  bool is_reading() override { return socket().is_peer_reading(); }
  bool wants_input() const override { return !stream_ || stream_->has_room(); }
  void on_room() override { socket().resume(); }

  void on_piece(std::string_view bytes, bool is_text, bool is_last) override {
    const StreamPtr stream = stream_;
    if (!stream) return;
    message_bytes_ += std::ssize(bytes);
    if (is_text && message_bytes_ > kLongestText) {
      return stream->dismiss({reasons::kTooLarge, "a text message is over the limit of 64 KiB",
                              "send frames as binary messages"});
    }
    if (message_bytes_ > message_mib_ * kMebibyte)
      return stream->dismiss(too_large("message", message_mib_, "--max-message"));
    if (is_last) message_bytes_ = 0;
    if (!is_text) return stream->write(bytes, format_);
    text_ += bytes;
    try {
      if (is_last) apply_command(std::exchange(text_, {}), *stream);
    } catch (const Refusal& refusal) {
      stream->complain(refusal);
    }
  }

  void on_drained() override {
    Peer::on_drained();
    if (const StreamPtr stream = stream_) stream->advance();
  }

  void on_closed(int /*status*/, std::string_view /*detail*/) override {
    if (const StreamPtr stream = std::exchange(stream_, nullptr)) stream->detach();
  }

 private:
  ElementType format_;
  Index message_mib_;
  Index message_bytes_ = 0;
  std::string text_;
};

class Watcher final : public Peer {
 public:
  static constexpr Index kMostUnsent = kMebibyte / 4;

  Watcher(const HttpCall& call, const StreamPtr& stream, bool wants_frames_in, Reservation memory)
      : Peer(call, stream, kMostUnsent), memory_(std::move(memory)), wants_frames_in_(wants_frames_in) {}

  void on_input(const InputBlock& block, Frames start, const Plan& plan) override {
    if (!wants_frames_in_) return;
    for (std::size_t i = 0; i < block.inputs.size(); ++i)
      send(format_input(plan.inputs[i], start, block.inputs[i]));
  }

  void on_piece(std::string_view bytes, bool /*is_text*/, bool is_last) override {
    const StreamPtr stream = stream_;
    if (!stream) return;
    text_ += bytes.substr(0, kLongestText - text_.size());
    try {
      if (is_last) apply_watcher_command(std::exchange(text_, {}), *stream);
    } catch (const Refusal& refusal) {
      if (has_room()) deliver(Problem{refusal, false, stream->position()}, *stream->served()->plan);
    }
  }

  void on_closed(int /*status*/, std::string_view /*detail*/) override {
    if (const StreamPtr stream = std::exchange(stream_, nullptr)) stream->unwatch(this);
  }

 private:
  Reservation memory_;
  bool wants_frames_in_;
  std::string text_;
};

void expect_upgrade(const HttpCall& call) {
  if (call.request().is_upgrade) return;
  throw Refusal(reasons::kBadRequest, "this route is a WebSocket",
                "connect with a WebSocket client; a proxy must pass on the Upgrade and Connection headers");
}

std::vector<Frames> parse_received(const std::string& text) {
  std::vector<Frames> received;
  for (const std::string& word : split_list(text, ',')) {
    if (received.emplace_back(parse_all<Frames>(word).value_or(-1)) >= 0) continue;
    throw Refusal(reasons::kBadRequest, fmt::format("received: '{}' is not a number of frames", word),
                  "give one for each output, as in received=4800,12");
  }
  return received;
}

std::optional<Resampling> parse_resampling(const HttpCall& call) {
  const std::string edges = call.text("edges");
  if (!edges.empty() && edges != "hold")
    throw Refusal(reasons::kBadRequest, fmt::format("edges: '{}' is not 'hold'", edges),
                  "leave it out for the default");
  const std::optional<double> rate = call.rate();
  return rate ? std::optional(Resampling{*rate, !edges.empty()}) : std::nullopt;
}

}  // namespace

void open_stream_socket(const HttpCall& call, Hub& hub, const std::string& pipeline,
                        const ServeOptions& options) {
  call.expect_keys({"format", "rate", "edges", "key", "received", "ready"});
  const StreamRequest request{pipeline, call.text("key"), parse_resampling(call), "websocket"};
  if (request.key.empty()) hub.catalogue().at(pipeline);
  expect_upgrade(call);
  const ElementType format = at_place(
      "format", [&] { return pcm_type(call.values("format").empty() ? "f32le" : call.text("format")); });
  const bool greets = call.flag("ready") || !request.key.empty();
  const std::vector<Frames> received = parse_received(call.text("received"));

  const auto connect = [=, &options](const StreamPtr& stream) {
    const auto peer = std::make_shared<ClientPeer>(call, stream, format, options.message_mib);
    peer->socket().start(peer);
    stream->attach(peer, received);
    if (greets) peer->send(format_ready(*stream));
  };
  hub.open(request, connect, call.refuser());
}

void open_watch_socket(const HttpCall& call, const StreamPtr& stream) {
  call.expect_keys({"input"});
  expect_upgrade(call);
  // The message that fills its queue may be as long again.
  Reservation memory = call.memory().reserve(2 * Watcher::kMostUnsent, "another watcher");
  const auto peer = std::make_shared<Watcher>(call, stream, call.flag("input"), std::move(memory));
  peer->socket().start(peer);
  peer->send(format_ready(*stream));
  stream->watch(peer);
}

}  // namespace pl
