#pragma once

// A bundle is a folder that holds a whole plug-in. docs/plugins.md lists its files.

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "config/load_options.h"

namespace pl::plugin {

constexpr std::string_view kIndexFile = "bundle.json";
constexpr std::string_view kDescriptionFile = "plugin.ttl";
constexpr std::string_view kLibraryFile = "pulseline.so";
constexpr std::string_view kPipewireFile = "pipewire.conf";

/// Ports are numbered in this order, with one more at the end for the latency.
struct PortCounts {
  Index inputs = 0;
  Index outputs = 0;
  Index controls = 0;

  bool operator==(const PortCounts&) const = default;
};

/// What the library needs of a bundle.
struct Bundle {
  std::string uri;
  /// One of `files`.
  std::string pipeline;
  /// Its `outputs` are those that are played. Files and limits are not among them.
  LoadOptions options;
  /// Each is NAME=N.
  std::vector<std::string> limits;
  /// The bytes of each file, under the path by which the load asks for it.
  std::map<std::string, std::string> files;
  /// Above 1, the pipeline is mono and runs once for each of so many channels.
  Index copies = 1;
  PortCounts ports;
  /// The Turtle from which a host learns the ports. It sizes its buffers by that, so damage there could make
  /// the library write a block of sound into a control's one number.
  std::string description;
  /// PipeWire's configuration of a virtual microphone, or empty. The library never reads it, so that users
  /// may edit it.
  std::string microphone;

  /// With the limits, and with `files` in place of the disk.
  LoadOptions load_options() const;
};

/// The bytes of files, under their paths in a bundle's folder.
using FolderContents = std::map<std::string, std::string>;

/// The pipeline's files, the description, any microphone, and an index that has the checksum of each.
FolderContents pack_bundle(Bundle bundle);

// These throw an Error if what they read is missing or has changed.

Bundle read_bundle(const std::filesystem::path& folder);
/// These read only the index.
std::string read_bundle_uri(const std::filesystem::path& folder);
std::vector<std::string> list_packed_files(const std::filesystem::path& folder);
/// Whether `bytes` are what was packed as `file`.
bool was_packed(const std::filesystem::path& folder, std::string_view file, std::string_view bytes);

}  // namespace pl::plugin
