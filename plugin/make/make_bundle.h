#pragma once

#include "plugin/bundle.h"
#include "plugin/make/ports.h"

namespace pl::plugin {

/// Takes the new text when pipewire.conf has been edited.
constexpr std::string_view kNewPipewireFile = "pipewire.conf.new";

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
  /// Adds a microphone. One that the bundle has already is kept up to date without this.
  bool pipewire = false;
};

/// What became of pipewire.conf.
enum class MicrophoneOutcome {
  None,
  Written,
  /// It has been edited, and a new one would be as it was before the edits.
  Kept,
  /// It has been edited, and is out of date.
  KeptBesideNew,
  /// The plug-in now has a side chain. The file was removed, unless it had been edited.
  Unfit,
};

/// What was made, for telling the user.
struct BundleSummary {
  std::string uri;
  PluginPorts ports;
  /// In frames at kUsualRate.
  Frames latency = 0;
  /// The outputs that are sound, and were not chosen.
  std::vector<std::string> unplayed;
  MicrophoneOutcome microphone = MicrophoneOutcome::None;
};

/// Writes a bundle with a copy of `library`. An older one in that folder is replaced, and stays whole if this
/// throws. Files that a user has added to it are kept, and so are edits to pipewire.conf.
BundleSummary make_bundle(const BundleRequest& request, const std::filesystem::path& library);

}  // namespace pl::plugin
