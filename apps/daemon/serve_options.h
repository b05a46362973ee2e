#pragma once

#include <string>
#include <vector>

#include "apps/daemon/mqtt/options.h"
#include "apps/io/card/devices.h"
#include "config/load_options.h"

namespace pl {

constexpr Index kMebibyte = Index{1} << 20;

struct ServeOptions {
  /// None means the shipped examples.
  std::vector<std::string> pipelines;
  LoadOptions loading;
  Index threads = 1;
  bool verbose = false;

  std::string listen = "127.0.0.1:8700";
  std::string token_file;
  std::vector<std::string> allowed_hosts;
  std::vector<std::string> allowed_origins;
  MqttOptions mqtt;

  /// Folders. Each may be empty.
  std::string models;
  std::string state;
  std::string record;

  Index most_streams = 4096;
  Index memory_mib = 2048;
  Index message_mib = 16;
  Index upload_mib = 4096;
  Index pulse_work_millions = 500;
  double idle_seconds = 300;
  double stall_seconds = 30;
  double checkpoint_seconds = 5;
  double drain_seconds = 10;

  /// The streams that a sound card feeds, each as NAME or NAME/KEY.
  std::vector<std::string> captures;
  CardChoice card;
};

/// The NAME of one of `captures`.
inline std::string captured_pipeline(const std::string& capture) {
  return capture.substr(0, capture.find('/'));
}

}  // namespace pl
