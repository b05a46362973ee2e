#include "apps/daemon/mqtt/settings.h"

#include <fmt/format.h>
#include <mosquitto.h>

#include <algorithm>
#include <cstdlib>
#include <random>

#include "api/os/atomic_file.h"
#include "apps/io/text.h"
#include "apps/io/text_file.h"
#include "apps/net/url.h"
#include "config/file_contents.h"
#include "engine/error.h"

namespace pl {
namespace {

std::string read_first_line(const std::string& file) {
  std::string text = at_place(file, [&] { return read_file(file); });
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text.substr(0, text.find_first_of("\r\n"));
}

std::string read_password(const std::string& file) {
  const char* variable = std::getenv("PULSELINE_MQTT_PASSWORD");
  if (file.empty()) return variable == nullptr ? "" : variable;
  std::string password = read_first_line(file);
  if (password.empty()) throw Error(file, "there is no password", "put it on the first line");
  return password;
}

/// Short, since a broker need take only 23 letters and digits.
std::string random_id() {
  std::random_device random;
  return fmt::format("pulseline{:08x}{:02x}", random(), random() % 256);
}

std::string lasting_id(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / ".mqtt-id";
  if (!exists(file)) replace_file(file, random_id() + "\n");
  return read_first_line(file);
}

void check_text(std::string_view flag, const std::string& text) {
  constexpr std::size_t kLongest = 1 << 15;
  if (text.size() <= kLongest && mosquitto_validate_utf8(text.c_str(), static_cast<int>(text.size())) == 0)
    return;
  throw Error(flag, "MQTT cannot carry this text", "give a short one in UTF-8, with no control characters");
}

void check_prefix(const std::string& prefix) {
  check_text("--mqtt-prefix", prefix);
  if (!prefix.empty() && !prefix.ends_with('/') && prefix.find_first_of("+#") == std::string::npos) return;
  throw Error("--mqtt-prefix", fmt::format("'{}' is not a topic", prefix),
              "give one such as plant/hall, with no + or # and no / at its end");
}

}  // namespace

BrokerSettings broker_settings(const ServeOptions& options) {
  const MqttOptions& mqtt = options.mqtt;
  const std::string broker = mqtt.broker.value_or("");
  if (broker.find_first_of("/@") != std::string::npos) {  // It is not shown: it may hold a password.
    throw Error("--mqtt", "a URL is not an address",
                "give HOST:PORT, and if need be --mqtt-tls and --mqtt-user");
  }
  const bool tls = mqtt.tls || !mqtt.ca_file.empty() || !mqtt.certificate_file.empty();
  const Authority address = parse_authority(broker).value_or(Authority{});
  const int usual_port = tls ? 8883 : 1883;
  const int port = address.port.empty() ? usual_port : parse_all<std::uint16_t>(address.port).value_or(0);
  if (address.host.empty() || port == 0) {
    throw Error("--mqtt", fmt::format("'{}' is not an address", broker),
                "give HOST:PORT, as in localhost:1883");
  }
  for (const std::string& file : {mqtt.ca_file, mqtt.certificate_file, mqtt.key_file}) {
    if (file.empty() ||
        at_place(file, [&] { return read_file(file); }).find("-----BEGIN") != std::string::npos)
      continue;
    throw Error(file, "the file is not in PEM format", "convert it with openssl");
  }
  check_prefix(mqtt.prefix);
  check_text("--mqtt-user", mqtt.user);
  check_text("--mqtt-id", mqtt.id);

  BrokerSettings settings{
      address.host,          port,          mqtt.user, read_password(mqtt.password_file), tls, mqtt.ca_file,
      mqtt.certificate_file, mqtt.key_file, mqtt.id};
  if (settings.user.empty() && !settings.password.empty())
    throw Error("PULSELINE_MQTT_PASSWORD", "a password needs a user name", "give --mqtt-user");
  if (settings.id.empty() && !options.state.empty()) settings.id = lasting_id(options.state);
  settings.is_id_lasting = !settings.id.empty();
  if (settings.id.empty()) settings.id = random_id();
  settings.most_packet_bytes = mqtt.most_packet_bytes;
  // Well above the longest reading, so that a message that is merely too long still gets its error.
  settings.most_input_packet_bytes = std::clamp<Index>(options.memory_mib / 8, 8, 256) * kMebibyte;
  return settings;
}

QueueSizes::QueueSizes(const ServeOptions& options)
    : received(std::min(16 * kMebibyte, options.memory_mib * kMebibyte / 20)),
      readings(2 * received),
      results(2 * received) {}

ChannelNames parse_channel_names(const std::vector<std::string>& words) {
  ChannelNames names;
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    const bool is_named = equals != std::string::npos;
    std::vector<std::string>& channels = names[is_named ? word.substr(0, equals) : ""];
    channels = split_list(is_named ? word.substr(equals + 1) : word, ',');
    if (!channels.empty()) continue;
    throw Error("--mqtt-channels", fmt::format("'{}' names no channel", word), "give x,y,z or NAME=x,y,z");
  }
  return names;
}

}  // namespace pl
