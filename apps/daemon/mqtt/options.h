#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/time_base/gap_filler.h"

namespace pl {

struct MqttOptions {
  /// HOST[:PORT]. Without it there is no MQTT.
  std::optional<std::string> broker;
  std::string user;
  std::string password_file;
  bool tls = false;
  std::string ca_file;
  std::string certificate_file;
  std::string key_file;
  std::string id;
  std::optional<Index> most_packet_bytes;

  std::string prefix = "pulseline";
  /// Each is [NAME=]A,B,...
  std::vector<std::string> channels;
  GapRule gaps;
  /// "save" or "flush".
  std::string idle = "save";
};

}  // namespace pl
