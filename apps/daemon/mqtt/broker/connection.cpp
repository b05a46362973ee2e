#include "apps/daemon/mqtt/broker/connection.h"

#include <mosquitto.h>
#include <mqtt_protocol.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <mutex>

#include "api/os/descriptor.h"
#include "apps/daemon/mqtt/reading.h"

namespace pl {
namespace {

constexpr int kKeepAliveSeconds = 30;
/// How long the broker keeps messages for a daemon that is away, if its id lasts and if not.
constexpr std::uint32_t kLongSessionSeconds = 24 * 3600;
constexpr std::uint32_t kShortSessionSeconds = 600;
constexpr int kFirstFailureCode = 0x80;
/// Where no limit is announced or given. Some hosted brokers take no more.
constexpr Index kUsualPacketBytes = Index{1} << 17;

class Properties {
 public:
  Properties() = default;
  Properties(const Properties&) = delete;
  ~Properties() { mosquitto_property_free_all(&list_); }

  void add(int name, std::uint32_t value) { mosquitto_property_add_int32(&list_, name, value); }
  const mosquitto_property* get() const { return list_; }

 private:
  mosquitto_property* list_ = nullptr;
};

const char* or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

void set_tcp_option(int socket, int option, int value) {
  setsockopt(socket, IPPROTO_TCP, option, &value, sizeof value);
}

Connection& self(void* data) { return *static_cast<Connection*>(data); }

}  // namespace

Connection::Connection(const BrokerSettings& settings, std::string filter,
                       std::vector<std::string> retained_filters, bool is_mqtt5)
    : settings_(settings),
      filter_(std::move(filter)),
      retained_filters_(std::move(retained_filters)),
      is_mqtt5_(is_mqtt5),
      client_(nullptr, mosquitto_destroy) {}

void Connection::open() {
  // libmosquitto sets up OpenSSL on first use, with no lock of its own.
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  // Before MQTT 5 a session never expires, so one that nobody will resume must not be left behind.
  const bool keeps_session = !filter_.empty() && (is_mqtt5_ || settings_.is_id_lasting);
  client_.reset(mosquitto_new(settings_.id.c_str(), !keeps_session, this));
  if (!client_) throw ConnectionFault(describe_errno());
  configure();
  listen();
  Properties properties;
  if (is_mqtt5_ && keeps_session) {
    properties.add(MQTT_PROP_SESSION_EXPIRY_INTERVAL,
                   settings_.is_id_lasting ? kLongSessionSeconds : kShortSessionSeconds);
    // libmosquitto reads a whole packet into memory before we can refuse it.
    properties.add(MQTT_PROP_MAXIMUM_PACKET_SIZE,
                   static_cast<std::uint32_t>(settings_.most_input_packet_bytes));
  }
  check(mosquitto_connect_bind_v5(client_.get(), settings_.host.c_str(), settings_.port, kKeepAliveSeconds,
                                  nullptr, properties.get()));
}

void Connection::configure() {
  mosquitto* client = client_.get();
  // Packets then wait for `exchange`, which sends them together.
  mosquitto_threaded_set(client, true);
  mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, 1);
  mosquitto_int_option(client, MOSQ_OPT_PROTOCOL_VERSION, is_mqtt5_ ? MQTT_PROTOCOL_V5 : MQTT_PROTOCOL_V311);
  // A broker queues only so many messages beyond those in flight, and drops the rest.
  mosquitto_int_option(client, MOSQ_OPT_RECEIVE_MAXIMUM, UINT16_MAX);
  mosquitto_int_option(client, MOSQ_OPT_SEND_MAXIMUM, 100);
  check(mosquitto_username_pw_set(client, or_null(settings_.user), or_null(settings_.password)));
  if (!settings_.tls) return;
  const bool trusts_system = settings_.ca_file.empty();
  mosquitto_int_option(client, MOSQ_OPT_TLS_USE_OS_CERTS, trusts_system ? 1 : 0);
  const auto never_prompt = [](char*, int, int, void*) { return 0; };
  check(mosquitto_tls_set(client, or_null(settings_.ca_file), trusts_system ? "/etc/ssl/certs" : nullptr,
                          or_null(settings_.certificate_file), or_null(settings_.key_file), never_prompt));
}

void Connection::listen() {
  mosquitto* client = client_.get();
  mosquitto_connect_v5_callback_set(
      client, [](mosquitto*, void* data, int code, int, const mosquitto_property* properties) {
        self(data).on_connect(code, properties);
      });
  mosquitto_subscribe_callback_set(
      client, [](mosquitto*, void* data, int packet_id, int count, const int* granted) {
        Connection& connection = self(data);
        ++connection.packets_;
        if (packet_id != connection.subscription_id_) return;
        connection.is_ready_ = count == 1 && granted[0] < kFirstFailureCode;
        if (!connection.is_ready_)
          connection.error_text_ = "it refuses a subscription to " + connection.filter_;
      });
  mosquitto_message_callback_set(client, [](mosquitto*, void* data, const mosquitto_message* message) {
    ++self(data).packets_;
    // The start is enough to refuse a message that is too long.
    const std::string_view payload(static_cast<const char*>(message->payload),
                                   std::min<Index>(message->payloadlen, kLongestReading + 1));
    self(data).news_.received.push_back(
        {{message->topic, std::string(payload), message->retain, std::chrono::system_clock::now()},
         static_cast<std::uint16_t>(message->mid),
         self(data).is_next_dup_});
  });
  mosquitto_publish_v5_callback_set(
      client, [](mosquitto*, void* data, int packet_id, int code, const mosquitto_property*) {
        ++self(data).packets_;
        self(data).news_.answers.push_back(
            {packet_id, code < kFirstFailureCode ? "" : mosquitto_reason_string(code)});
      });
  mosquitto_log_callback_set(client, [](mosquitto*, void* data, int level, const char* line) {
    // The library shows a message's DUP flag nowhere but in the line that it logs before the callback.
    constexpr std::string_view kBeforeFlag = " received PUBLISH (d";
    if (const char* found = std::strstr(line, kBeforeFlag.data()))
      self(data).is_next_dup_ = found[kBeforeFlag.size()] == '1';
    if (level == MOSQ_LOG_ERR && self(data).error_text_.empty()) self(data).error_text_ = line;
  });
}

void Connection::on_connect(int code, const mosquitto_property* properties) {
  ++packets_;
  std::uint8_t most_qos = 1;
  mosquitto_property_read_byte(properties, MQTT_PROP_MAXIMUM_QOS, &most_qos, false);
  qos_ = std::min<int>(most_qos, 1);
  mosquitto_property_read_int32(properties, MQTT_PROP_MAXIMUM_PACKET_SIZE, &announced_packet_bytes_, false);
  was_version_refused_ =
      code == MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION || code == CONNACK_REFUSED_PROTOCOL_VERSION;
  if (code != 0) {
    error_text_ = code < kFirstFailureCode ? mosquitto_connack_string(code) : mosquitto_reason_string(code);
  } else if (filter_.empty()) {
    is_ready_ = true;
    // The log explained a failure to connect. From here on, it would cost two lines for each result.
    mosquitto_log_callback_set(client_.get(), nullptr);
  } else {
    subscribe();
  }
}

void Connection::subscribe() {
  // A broker sends what it retains as it takes a subscription. Input must flow even if it refuses these.
  for (const std::string& filter : retained_filters_) {
    mosquitto_subscribe(client_.get(), nullptr, filter.c_str(), /*qos=*/0);
    mosquitto_unsubscribe(client_.get(), nullptr, filter.c_str());
  }
  const int result = mosquitto_subscribe(client_.get(), &subscription_id_, filter_.c_str(), qos_);
  if (result != 0) error_text_ = mosquitto_strerror(result);
}

Index Connection::most_packet_bytes() const {
  const Index wanted = settings_.most_packet_bytes.value_or(kUsualPacketBytes);
  return announced_packet_bytes_ == 0 ? wanted : std::min<Index>(wanted, announced_packet_bytes_);
}

void Connection::check(int result) {
  has_timed_out_ = result == MOSQ_ERR_KEEPALIVE;
  // A 3.1.1 broker's refusal of MQTT 5 is too short for that version, and newer libraries call it malformed.
  if (is_mqtt5_ && packets_ == 0 && result == MOSQ_ERR_MALFORMED_PACKET) {
    was_version_refused_ = true;
    throw ConnectionFault(mosquitto_reason_string(MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION));
  }
  if (!error_text_.empty()) throw ConnectionFault(error_text_);
  if (result == MOSQ_ERR_ERRNO) throw ConnectionFault(describe_errno());
  if (result == MOSQ_ERR_KEEPALIVE) throw ConnectionFault("it does not answer");
  if (result != MOSQ_ERR_SUCCESS) throw ConnectionFault(mosquitto_strerror(result));
}

/// libmosquitto's own loop cannot stop reading, and fails on a descriptor above 1,023.
void Connection::exchange(int wake, bool reads) {
  mosquitto* client = client_.get();
  const int socket = mosquitto_socket(client);
  if (socket < 0) check(MOSQ_ERR_CONN_LOST);
  if (mosquitto_want_write(client)) {
    set_tcp_option(socket, TCP_CORK, 1);
    check(mosquitto_loop_write(client, 1));
    set_tcp_option(socket, TCP_CORK, 0);
  } else {
    // By default mosquitto holds back a small packet until the last is acknowledged, which would take 40 ms.
    set_tcp_option(socket, TCP_QUICKACK, 1);
  }
  const auto events = static_cast<short>((reads ? POLLIN : 0) | (mosquitto_want_write(client) ? POLLOUT : 0));
  std::array<pollfd, 2> watched{{{socket, events, 0}, {wake, POLLIN, 0}}};
  // At QoS 0 a message is answered as soon as it is written.
  const bool has_work = (reads && may_have_more_) || !news_.answers.empty();
  poll(watched.data(), watched.size(), has_work ? 0 : 1000);
  if (reads && (may_have_more_ || watched[0].revents != 0)) read();
  if ((watched[0].revents & (POLLHUP | POLLERR)) != 0) check(MOSQ_ERR_CONN_LOST);
  check(mosquitto_loop_misc(client));
}

/// TLS may hold packets that `poll` cannot see, so this goes on until a call brings none.
void Connection::read() {
  constexpr Index kMostReads = 64;
  may_have_more_ = true;
  for (Index calls = 0; may_have_more_ && calls < kMostReads; ++calls) {
    const Index before = packets_;
    check(mosquitto_loop_read(client_.get(), 1));
    may_have_more_ = packets_ > before;
  }
}

int Connection::publish(const Publication& publication) {
  int packet_id = 0;
  const bool is_too_long =
      settings_.most_packet_bytes && publication.packet_bytes() > *settings_.most_packet_bytes;
  const int result = is_too_long
                         ? MOSQ_ERR_OVERSIZE_PACKET
                         : mosquitto_publish(client_.get(), &packet_id, publication.topic.c_str(),
                                             static_cast<int>(publication.payload.size()),
                                             publication.payload.data(), qos_, publication.is_retained);
  if (result == MOSQ_ERR_SUCCESS) return packet_id;
  news_.answers.push_back(
      {--last_own_id_, result == MOSQ_ERR_OVERSIZE_PACKET
                           ? "it is over the broker's limit of size, and cannot be cut; raise that limit"
                           : mosquitto_strerror(result)});
  return last_own_id_;
}

void Connection::close() {
  const Descriptor socket(dup(mosquitto_socket(client_.get())));
  Properties properties;
  if (is_mqtt5_ && !settings_.is_id_lasting) properties.add(MQTT_PROP_SESSION_EXPIRY_INTERVAL, 0);
  mosquitto_disconnect_v5(client_.get(), 0, properties.get());
  mosquitto_loop_write(client_.get(), 1);
  // The broker closes first. A reset from this end could cost it our last acknowledgements, and it would then
  // send those messages again.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  std::array<char, 1 << 14> unwanted{};
  for (pollfd watched{socket.get(), POLLIN, 0}; std::chrono::steady_clock::now() < deadline;) {
    if (poll(&watched, 1, 100) > 0 && ::read(socket.get(), unwanted.data(), unwanted.size()) <= 0) return;
  }
}

}  // namespace pl
