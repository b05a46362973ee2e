#include "plugin/make/make_bundle.h"

#include <fmt/format.h>

#include <deque>

#include "api/os/atomic_file.h"
#include "config/file_contents.h"
#include "plugin/effect.h"
#include "plugin/make/gather.h"
#include "plugin/make/pipewire.h"
#include "plugin/make/turtle.h"
#include "plugin/names.h"

namespace pl::plugin {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kManifestFile = "manifest.ttl";

/// "amp" for "plugins/amp.lv2", with or without a last slash.
std::string name_of_bundle(const fs::path& folder) {
  const fs::path last = (folder.has_filename() ? folder : folder.parent_path()).filename();
  if (last.extension() != ".lv2") throw Error("a bundle's name must end in .lv2", "write -o NAME.lv2");
  return last.stem().string();
}

void check_replaceable(const fs::path& folder) {
  std::error_code ignored;
  const auto has = [&](std::string_view file) { return fs::exists(folder / file, ignored); };
  if (fs::exists(folder, ignored) && !fs::is_directory(folder, ignored))
    throw Error("this is a file, and a bundle is a folder", "choose another name");
  if (has(kManifestFile) && !has(kIndexFile) && !has(kLibraryFile))
    throw Error("this is a plug-in that pulseline did not make", "choose another name, or remove it first");
}

Index copies_for_channels(const SoundGraph& sound, std::optional<Index> channels) {
  const Index taken = sound.input_channels();
  if (taken == 1) return channels.value_or(1);
  if (channels.value_or(taken) == taken) return 1;
  throw Error(fmt::format("it takes {} channels, and only a mono pipeline can be run once for each", taken),
              "leave out --channels");
}

/// Nothing in a bundle that is new or damaged is known to be pulseline's own.
std::vector<std::string> older_copies(const fs::path& folder) {
  try {
    return list_packed_files(folder);
  } catch (const Error&) {
    return {};
  }
}

/// Whether the bundle was last made with this as its pipewire.conf. As above, damage leaves that unknown.
bool is_older_microphone(const fs::path& folder, std::string_view text) {
  try {
    return was_packed(folder, kPipewireFile, text);
  } catch (const Error&) {
    return false;
  }
}

std::optional<std::string> read_if_present(const fs::path& path) {
  if (std::error_code ignored; !fs::exists(path, ignored)) return std::nullopt;
  return at_place(path.string(), [&] { return read_file(path); });
}

/// Keeps `contents` from replacing a pipewire.conf that has been edited, and adds what has not been edited
/// to the `older` files.
MicrophoneOutcome spare_edits(const fs::path& folder, FolderContents& contents,
                              std::vector<std::string>& older) {
  const std::optional<std::string> present = read_if_present(folder / kPipewireFile);
  const std::optional<std::string> offered = read_if_present(folder / kNewPipewireFile);
  const bool is_unedited = present && is_older_microphone(folder, *present);
  if (is_unedited) older.emplace_back(kPipewireFile);
  if (offered && is_older_microphone(folder, *offered)) older.emplace_back(kNewPipewireFile);

  const auto fresh = contents.find(std::string(kPipewireFile));
  if (fresh == contents.end()) return present ? MicrophoneOutcome::Unfit : MicrophoneOutcome::None;
  if (!present || is_unedited || *present == fresh->second) return MicrophoneOutcome::Written;
  std::string text = std::move(fresh->second);
  contents.erase(fresh);
  if (!offered && is_older_microphone(folder, text)) return MicrophoneOutcome::Kept;
  contents.emplace(kNewPipewireFile, std::move(text));
  return MicrophoneOutcome::KeptBesideNew;
}

/// Each file is replaced and never overwritten, since a host may have the old library mapped. Those of the
/// `older` files that are not replaced are removed.
void write_folder(const fs::path& folder, const FolderContents& contents,
                  const std::vector<std::string>& older) {
  std::deque<AtomicFile> files;
  for (const auto& [name, bytes] : contents) {
    std::error_code fault;
    fs::create_directories((folder / name).parent_path(), fault);
    if (fault) throw WriteFault(folder.string(), "cannot make the folder", fault.value());
    AtomicFile& file = files.emplace_back(folder / name);
    file.write(bytes);
    file.close();
  }
  for (AtomicFile& file : files) file.commit();
  for (const std::string& name : older) {
    std::error_code ignored;
    if (!contents.contains(name) && lies_within(folder / name, folder)) fs::remove(folder / name, ignored);
  }
}

}  // namespace

BundleSummary make_bundle(const BundleRequest& request, const fs::path& library) {
  const std::string name = at_place(request.folder.string(), [&] {
    check_replaceable(request.folder);
    return name_of_bundle(request.folder);
  });
  BundleSummary summary{.uri = uri_of(name)};
  FolderContents contents;
  at_place(request.pipeline.string(), [&] {
    auto [bundle, unplayed] = gather_pipeline(request.pipeline, request.options, request.limits);
    // From here on the pipeline is loaded as a host will load it.
    std::vector<fs::path> files;
    const SoundGraph sound = read_sound_graph(bundle.pipeline, bundle.load_options(), kUsualRate, files);
    const std::shared_ptr<const Plan> plan = plan_effect(sound, kUsualRate);
    bundle.copies = copies_for_channels(sound, request.channels);
    summary.ports = name_ports(sound, bundle.copies);
    summary.latency = Effect(plan, 1).latency();
    summary.unplayed = std::move(unplayed);

    bundle.uri = summary.uri;
    bundle.ports = count_ports(*plan, bundle.copies);
    bundle.description = format_description(name, summary.ports);
    std::error_code ignored;
    const bool had_microphone = fs::exists(request.folder / kPipewireFile, ignored);
    if (request.pipewire || (had_microphone && !summary.ports.has_side_chain()))
      bundle.microphone = format_pipewire_microphone(name, summary.ports);
    contents = pack_bundle(std::move(bundle));
  });
  contents.emplace(kManifestFile, format_manifest(name));
  contents.emplace(kLibraryFile, at_place(library.string(), [&] { return read_file(library); }));
  std::vector<std::string> older = older_copies(request.folder);
  summary.microphone = spare_edits(request.folder, contents, older);
  write_folder(request.folder, contents, older);
  return summary;
}

}  // namespace pl::plugin
