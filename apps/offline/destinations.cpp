#include "apps/offline/destinations.h"

#include <fmt/format.h>

#include <cmath>

#include "api/os/file.h"
#include "apps/io/card/card_format.h"
#include "apps/io/text.h"
#include "engine/error.h"

namespace pl {
namespace {

namespace fs = std::filesystem;
using Kind = FileFormat::Kind;

/// Scores and features also have channels and a rate, but nobody wants them as a WAV.
bool looks_like_audio(const SignalLayout& layout, const SignalInfo& input) {
  const double rate = layout.rate.value_or(0);
  return without_unit_axes(layout.type.shape).size() <= 1 && rate == std::round(rate) &&
         (rate >= kLowestSoundRate || rate == input.rate);
}

FileFormat default_format(const SignalLayout& layout, const Source& source) {
  if (layout.events != EventKind::None || layout.has_time_column || source.format.kind == Kind::Edf)
    return {"csv", Kind::Table};
  const bool fits = source.format.kind != Kind::Audio || looks_like_audio(layout, source.reader->info());
  if (source.format.kind == Kind::Pcm && !looks_like_audio(layout, {}) && layout.rate)
    return {"f32le", Kind::Pcm};
  return fits ? source.format : FileFormat{"npy", Kind::Npy};
}

/// What tells a file from all others, under any of its names. Absent unless it is a regular file.
std::optional<PathClaims::FileId> id_of(const fs::path& path) {
  const std::optional<FileStatus> status = file_status(path);
  if (!status || status->kind != FileStatus::Kind::Regular) return std::nullopt;
  return status->id;
}

}  // namespace

bool is_folder(const NamedPath& named) {
  std::error_code ignored;
  return named.path != "-" && (!named.path.has_filename() || fs::is_directory(named.path, ignored));
}

void create_folders(const std::vector<Destination>& destinations) {
  for (const Destination& destination : destinations) {
    std::error_code fault;
    if (destination.is_folder) fs::create_directories(destination.path, fault);
    if (!fault) continue;
    throw Error(destination.path.string(), fmt::format("cannot create the folder ({})", fault.message()),
                "choose a place where you may write");
  }
}

Index find_output(const Plan& plan, const std::string& name) {
  const std::string chosen = select_outputs(plan.outputs, {name}).front().name;
  const auto is_chosen = [&](const Port& port) { return port.name == chosen; };
  return std::find_if(plan.outputs.begin(), plan.outputs.end(), is_chosen) - plan.outputs.begin();
}

void check_delay(const Port& output, const JobOptions& options) {
  if (!options.delayed || output.delay) return;
  throw Error(options.pipeline.path,
              fmt::format("output '{}' waits for the end, so it has no delay", output.name),
              "leave out --delayed");
}

void check_plot_name(const std::string& name) {
  const std::string ending = lower_case_extension(name);
  if (!ending.empty() && ending != ".svg") throw Error(name, "a plot is an SVG", "end its name in .svg");
}

Target choose_target(const Destination& destination, const SignalLayout& layout, const Source& source,
                     const JobOptions& options) {
  const fs::path& path = destination.path;
  const std::optional<FileFormat> asked = find_format(options.output_format);
  if (destination.is_folder) {
    const FileFormat format = asked.value_or(default_format(layout, source));
    return {path / fmt::format("{}.{}", source.path.stem().string(), format.name), format};
  }
  if (const auto named = format_of(path, /*with_events=*/!asked)) return {path, *named};
  if (!asked && path.has_extension()) {
    throw Error(path.string(), fmt::format("no format has the extension '{}'", path.extension().string()),
                "use .wav, .flac, .npy or .csv, or name one with --output-format");
  }
  return {path, asked.value_or(default_format(layout, source))};
}

void PathClaims::claim_for_reading(const fs::path& path) {
  if (const auto id = id_of(path == "-" ? "/dev/stdin" : path)) read_.emplace(*id, path);
}

void PathClaims::check_unread(const fs::path& path) const {
  const std::optional<FileId> id = id_of(path == "-" ? "/dev/stdout" : path);
  const auto input = id ? read_.find(*id) : read_.end();
  if (input == read_.end()) return;
  const std::string alias =
      input->second == path || input->second == "-" ? "" : ", " + input->second.string();
  throw Error(path == "-" ? "standard output" : path.string(), "this output would replace an input" + alias,
              "give it another name or folder");
}

void PathClaims::claim_for_writing(const fs::path& path) {
  check_unread(path);
  const fs::path place = path == "-" ? "/dev/stdout" : path;
  // Any number may share a pipe or a device.
  if (const auto status = file_status(place); status && status->kind == FileStatus::Kind::Stream) return;
  std::error_code ignored;
  const fs::path real = fs::weakly_canonical(fs::absolute(follow_links(place)), ignored);
  if (written_->paths.emplace(real.string()).second) return;
  throw Error(path.string(), "two results would go to this one file", "give each its own name or folder");
}

}  // namespace pl
