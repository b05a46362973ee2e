#include "apps/cli/run/replay.h"

#include "apps/io/recording.h"
#include "apps/offline/destinations.h"
#include "config/file_contents.h"

namespace pl {
namespace {

namespace fs = std::filesystem;

/// The run itself would know neither the manifest nor the copies, and would let the state be replaced.
void keep_recording_whole(const fs::path& folder, const RecordingManifest& manifest,
                          const RunCommand& command) {
  PathClaims claims;
  claims.claim_for_reading(folder / kRecordingManifest);
  claims.claim_for_reading(folder / kRecordedState);
  for (const auto& [path, copy] : manifest.copies) claims.claim_for_reading(folder / copy);
  for (const NamedPath& output : parse_named_paths(command.outputs)) claims.check_unread(output.path);
  claims.check_unread(command.plot);
  claims.check_unread(command.save_state);
}

}  // namespace

bool is_recording(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path / kRecordingManifest, ignored);
}

ExitStatus replay_recording(RunCommand command) {
  if (!command.load_state.empty() || !command.change_file.empty()) {
    throw Error("a recording has its own state and changes", "leave out --load-state and --set-file");
  }
  const fs::path folder = command.pipeline.path;
  const Limits limits = command.pipeline.options.limits;
  const auto read = [&](const fs::path& path) {
    return at_place(path.string(), [&] { return read_file(path, limits); });
  };
  const std::string text = read(folder / kRecordingManifest);
  const RecordingManifest manifest =
      at_place((folder / kRecordingManifest).string(), [&] { return parse_manifest(text); });
  if (manifest.inputs.empty()) throw Error(folder.string(), "the recording names no input", "choose another");
  keep_recording_whole(folder, manifest, command);

  LoadOptions options{.pulse = command.pipeline.options.pulse.value_or(manifest.pulse),
                      .quantize = manifest.quantize,
                      .rates = manifest.rates,
                      .resample = manifest.resample,
                      .holds_sensor_edges = manifest.holds_sensor_edges,
                      .held_edges = manifest.held_edges,
                      .model = manifest.model,
                      .root = "",
                      .limits = limits};
  std::map<std::string, std::string> contents;
  for (const auto& [path, copy] : manifest.copies) options.files[path] = contents[path] = read(folder / copy);
  command.pipeline = {manifest.pipeline, std::move(options)};
  for (const std::string& file : manifest.inputs) command.inputs.push_back((folder / file).string());
  command.change_file = (folder / kRecordedChanges).string();
  if (fs::exists(folder / kRecordedState)) command.load_state = (folder / kRecordedState).string();
  return execute(command);
}

}  // namespace pl
