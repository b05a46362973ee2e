#pragma once

#include "apps/daemon/core/hub.h"
#include "engine/error.h"

namespace pl {

/// Stands in for mqtt/bridge.h in a build without libmosquitto. It cannot be constructed.
class AbsentMqttBridge {
 public:
  AbsentMqttBridge(EventLoop& /*loop*/, Hub& /*hub*/, const ServeOptions& /*options*/) {
    throw Error("--mqtt", "this pulseline was built without MQTT",
                "install libmosquitto, and build it again");
  }

  void relay(LiveStream& /*stream*/) {}
  void stop_input() {}
  bool hand_over() { return true; }
  bool is_busy() const { return false; }
  bool finish() { return true; }
};
using MqttBridge = AbsentMqttBridge;

}  // namespace pl
