#pragma once

// A folder that holds what a served stream was given. docs/daemon.md describes it.

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "config/load_options.h"

namespace pl {

constexpr std::string_view kRecordingManifest = "recording.json";
constexpr std::string_view kRecordedChanges = "changes.txt";
constexpr std::string_view kRecordedState = "start.state";

/// All that it takes to load the pipeline as the daemon did.
struct RecordingManifest {
  std::string pipeline;
  /// The path of each file that the pipeline read, and that of its copy, from the recording's folder.
  std::map<std::string, std::string> copies;
  Frames pulse = 0;
  Quantize quantize = Quantize::None;
  std::map<std::string, double> rates;
  bool resample = false;
  /// As in LoadOptions. A manifest that lacks it is of a stream that was resampled with zeros at its edges.
  bool holds_sensor_edges = true;
  std::set<std::string> held_edges;
  ModelSettings model;
  /// The file of each input, in order.
  std::vector<std::string> inputs;
  /// The stream's number for the first frame.
  Frames first_frame = 0;
};

std::string format_manifest(const RecordingManifest& manifest);
/// Throws an Error with the cause, to which the caller adds the path.
RecordingManifest parse_manifest(std::string_view text);

}  // namespace pl
