#pragma once

#include <unordered_map>

#include "apps/daemon/mqtt/sensor.h"

namespace pl {

/// The hub's transport for MQTT: it hands each message to its key's sensor. Input and output have a
/// connection each, so that input can be held up or ended while results go on being confirmed.
class MqttBridge {
 public:
  /// Throws an Error if the flags are wrong. The broker need not be there.
  MqttBridge(EventLoop& loop, Hub& hub, const ServeOptions& options);

  /// Publishes the results of a stream that has another client.
  void relay(LiveStream& stream);

  // The steps of a shutdown, in order.

  /// Leaves further messages with the broker.
  void stop_input();
  /// True once the streams have all that was taken from the broker, and the hub may shut down.
  bool hand_over();
  /// Whether results are on their way, and worth waiting for.
  bool is_busy() const;
  /// False if input or results were lost.
  bool finish();

 private:
  MqttBridge(EventLoop& loop, Hub& hub, const ServeOptions& options, const BrokerSettings& broker);

  void take_input();
  void route(const Publication& publication);
  const FrameFormat& format_for(const ServedPtr& served);
  StreamPtr displace_idle();
  void tick();
  Index oldest_needed() const;
  void trim_journal();

  const ServeOptions& options_;
  QueueSizes queue_sizes_;
  Reservation queues_;
  std::shared_ptr<Journal> journal_;
  Recovery recovery_;
  ChannelNames channel_names_;
  /// For each pipeline, the revision that its last message was read for, and that revision's format.
  std::map<std::string, std::pair<std::weak_ptr<const Served>, FrameFormat>> formats_;
  Tally tally_;
  Publisher publisher_;
  Sensor::Site site_;
  std::unordered_map<Address, std::shared_ptr<Sensor>, Address::Hash> sensors_;
  /// Those that were idle and in memory at the last tick, the longest idle last.
  std::vector<std::shared_ptr<Sensor>> idle_;
  bool is_trimming_ = false;
  Link input_;
};

}  // namespace pl
