#pragma once

// What the --mqtt flags come to, once checked. These throw an Error that names the flag.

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
};

/// With --state and no --mqtt-id, an id is made once and kept in that folder.
BrokerSettings broker_settings(const ServeOptions& options);

/// By pipeline. Those under "" are for all the others.
using ChannelNames = std::map<std::string, std::vector<std::string>>;
ChannelNames parse_channel_names(const std::vector<std::string>& words);

}  // namespace pl
