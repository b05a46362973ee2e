#pragma once

#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include "apps/daemon/mqtt/publication.h"
#include "apps/daemon/mqtt/settings.h"

struct mosquitto;
struct mqtt5__property;  // NOLINT(bugprone-reserved-identifier): libmosquitto's name

namespace pl {

/// Why a connection could not be made, or has ended.
struct ConnectionFault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// One connection to the broker, through libmosquitto. It belongs to one thread.
class Connection {
 public:
  /// The broker's answer to a publication.
  struct Answer {
    int packet_id = 0;
    /// Empty if it was accepted.
    std::string rejection;
  };
  struct Delivery {
    Publication publication;
    /// 0 at QoS 0.
    std::uint16_t packet_id = 0;
    /// The broker has sent it before, though it may not have arrived.
    bool is_dup = false;
  };
  struct News {
    std::vector<Delivery> received;
    std::vector<Answer> answers;
  };

  /// Subscribes to `filter`, if there is one, and first fetches what is retained under `retained_filters`.
  /// Nothing is done before `open`.
  Connection(const BrokerSettings& settings, std::string filter, std::vector<std::string> retained_filters,
             bool is_mqtt5);

  /// These two throw a ConnectionFault. `open` blocks, perhaps for minutes. `exchange` waits up to a second
  /// for the broker or for the descriptor `wake`, and then reads and writes what it can.
  void open();
  void exchange(int wake, bool reads);

  /// Whether the broker has accepted the connection and the subscription.
  bool is_ready() const { return is_ready_; }
  /// Whether the last exchange may have left packets unread.
  bool is_behind() const { return may_have_more_; }
  bool was_version_refused() const { return was_version_refused_; }
  /// Whether it ended because the broker fell silent, and not because the broker closed it.
  bool has_timed_out() const { return has_timed_out_; }

  /// These two are known once it is ready.
  int qos() const { return qos_; }
  Index most_packet_bytes() const;

  /// Returns the id that its answer will have. That is never 0, and is negative if it could not be sent.
  int publish(const Publication& publication);
  News take_news() { return std::exchange(news_, {}); }
  void close();

 private:
  void configure();
  void listen();
  void on_connect(int code, const mqtt5__property* properties);
  void subscribe();
  void check(int result);
  void read();

  const BrokerSettings& settings_;
  std::string filter_;
  std::vector<std::string> retained_filters_;
  /// The packet id of the subscription to `filter_`.
  int subscription_id_ = 0;
  bool is_mqtt5_;
  bool is_ready_ = false;
  bool was_version_refused_ = false;
  bool has_timed_out_ = false;
  bool is_next_dup_ = false;
  int qos_ = 1;
  /// 0 if the broker announced no limit.
  std::uint32_t announced_packet_bytes_ = 0;
  /// What the broker or OpenSSL said was wrong.
  std::string error_text_;
  News news_;
  Index packets_ = 0;
  bool may_have_more_ = false;
  int last_own_id_ = 0;
  std::unique_ptr<mosquitto, void (*)(mosquitto*)> client_;
};

}  // namespace pl
