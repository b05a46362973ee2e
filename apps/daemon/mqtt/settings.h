#pragma once

// The --mqtt flags, checked and with their defaults filled in. These throw an Error that names the flag.

#include <map>

#include "apps/daemon/serve_options.h"

namespace pl {

struct BrokerSettings {
  std::string host;
  int port = 0;
  std::string user;
  std::string password;
  bool tls = false;
  std::string ca_file;
  std::string certificate_file;
  std::string key_file;
  std::string id;
  /// Whether the next daemon will have this id too, so that the broker should keep messages for it.
  bool is_id_lasting = false;
  /// From --mqtt-max-packet.
  std::optional<Index> most_packet_bytes;
  /// What an MQTT 5 broker is asked never to send more than.
  Index most_input_packet_bytes = 0;
};

/// The bytes that MQTT's three queues may hold, which are set aside from --max-memory.
struct QueueSizes {
  explicit QueueSizes(const ServeOptions& options);

  Index total() const { return received + readings + results; }

  /// Messages that have not been decoded, and readings that wait for busy streams. Past these, input stays
  /// with the broker.
  Index received;
  Index readings;
  /// What the broker has yet to confirm. Past this, streams wait.
  Index results;
};

/// With --state and no --mqtt-id, an id is made once and kept in that folder.
BrokerSettings broker_settings(const ServeOptions& options);

/// By pipeline. Those under "" are for all the others.
using ChannelNames = std::map<std::string, std::vector<std::string>>;
ChannelNames parse_channel_names(const std::vector<std::string>& words);

}  // namespace pl
