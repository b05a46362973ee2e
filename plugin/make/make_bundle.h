#pragma once

#include "plugin/bundle.h"
#include "plugin/make/ports.h"

namespace pl::plugin {

struct BundleRequest {
  std::filesystem::path pipeline;
  /// Unless its `outputs` choose what to play, the first that is sound is played.
  LoadOptions options;
  /// The same as `options.limits`, each as NAME=N.
  std::vector<std::string> limits;
  /// NAME.lv2
  std::filesystem::path folder;
  /// The input channels. A mono pipeline runs once for each.
  std::optional<Index> channels;
  bool pipewire = false;
};

/// What was made, for telling the user.
struct BundleSummary {
  std::string uri;
  PluginPorts ports;
  /// In frames at kUsualRate.
  Frames latency = 0;
  /// The outputs that are sound, and were not chosen.
  std::vector<std::string> unplayed;
};

/// Writes a bundle with a copy of `library`. An older one in that folder is replaced, and stays whole if this
/// throws. Files that a user has added to it are kept.
BundleSummary make_bundle(const BundleRequest& request, const std::filesystem::path& library);

}  // namespace pl::plugin
