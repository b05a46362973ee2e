#pragma once

#include "apps/daemon/card/card_source.h"
#include "apps/daemon/http/routes.h"

#ifdef PULSELINE_WITHOUT_MQTT
#include "apps/daemon/absent/mqtt_bridge.h"
#else
#include "apps/daemon/mqtt/bridge.h"
#endif

namespace pl {

/// The hub and its transports, from start to shutdown.
class Daemon {
 public:
  /// Takes the port and loads the pipelines, or throws.
  explicit Daemon(const ServeOptions& options);

  /// Serves until SIGTERM or SIGINT. False if a stream's state could not be saved, or a sensor's data was
  /// lost.
  bool run();

 private:
  std::shared_ptr<void> admit_connection(Index count) const;
  void reload_files();
  void shut_down();
  void check_shutdown();

  const ServeOptions& options_;
  Access access_;
  MemoryBudget memory_;
  EventLoop loop_;
  /// For chores that would hold up the event loop.
  TaskQueue janitor_;
  HttpServer server_;
  Hub hub_;
  Routes routes_;
  std::optional<MqttBridge> mqtt_;
  std::optional<CardSource> card_;
  /// When streams stop waiting for their clients, once a shutdown has begun.
  std::optional<Moment> deadline_;
};

}  // namespace pl
