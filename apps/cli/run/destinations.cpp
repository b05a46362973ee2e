#include "apps/cli/run/destinations.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/error.h"

namespace pl {
namespace {

namespace fs = std::filesystem;
using Kind = FileFormat::Kind;

/// Scores and features also have channels and a rate, but nobody wants them as a WAV.
bool looks_like_audio(const SignalLayout& layout, const SignalInfo& input) {
  constexpr double kLeastRate = 4000;
  const double rate = layout.rate.value_or(0);
  return without_unit_axes(layout.type.shape).size() <= 1 && rate == std::round(rate) &&
         (rate >= kLeastRate || rate == input.rate);
}

FileFormat default_format(const SignalLayout& layout, const Source& source) {
  if (layout.events != EventKind::None) return {"csv", Kind::Table};
  const bool fits = source.format.kind != Kind::Audio || looks_like_audio(layout, source.reader->info());
  if (source.format.kind == Kind::Pcm && !looks_like_audio(layout, {}) && layout.rate)
    return {"f32le", Kind::Pcm};
  return fits ? source.format : FileFormat{"npy", Kind::Npy};
}

/// One spelling for each file. Empty for a pipe or a device, which any number may share.
fs::path identity_of(const fs::path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (fs::exists(status) && !fs::is_regular_file(status)) return {};
  return fs::weakly_canonical(fs::absolute(path), ignored);
}

}  // namespace

Target choose_target(const Destination& destination, const SignalLayout& layout, const Source& source,
                     const RunCommand& command) {
  const fs::path& path = destination.path;
  const std::optional<FileFormat> asked = find_format(command.output_format);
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
  read_.insert(identity_of(path == "-" ? "/dev/stdin" : path));
}

void PathClaims::claim_for_writing(const fs::path& path) {
  const fs::path identity = identity_of(path == "-" ? "/dev/stdout" : path);
  if (identity.empty()) return;
  if (read_.contains(identity)) {
    throw Error(path.string(), "this output would replace an input", "give it another name or folder");
  }
  if (!written_.insert(identity).second) {
    throw Error(path.string(), "two results would go to this one file", "give each its own name or folder");
  }
}

}  // namespace pl
