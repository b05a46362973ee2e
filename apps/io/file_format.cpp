#include "apps/io/file_format.h"

#include "apps/io/formats/pcm.h"
#include "apps/io/text.h"

namespace pl {
namespace {

using Kind = FileFormat::Kind;

constexpr FileFormat kFormats[] = {
    {"wav", Kind::Audio}, {"flac", Kind::Audio},   {"ogg", Kind::Audio},  {"opus", Kind::Audio},
    {"mp3", Kind::Audio}, {"aiff", Kind::Audio},   {"aif", Kind::Audio},  {"au", Kind::Audio},
    {"caf", Kind::Audio}, {"w64", Kind::Audio},    {"npy", Kind::Npy},    {"csv", Kind::Table},
    {"tsv", Kind::Table}, {"jsonl", Kind::Events}, {"txt", Kind::Events}, {"edf", Kind::Edf},
    {"bdf", Kind::Edf},
};

}  // namespace

std::vector<std::string> format_names() {
  std::vector<std::string> names;
  for (const FileFormat& format : kFormats) {
    if (format.kind != Kind::Edf) names.emplace_back(format.name);
  }
  for (const PcmType& type : kPcmTypes) names.emplace_back(type.name);
  return names;
}

std::optional<FileFormat> find_format(std::string_view name) {
  for (const FileFormat& format : kFormats) {
    if (format.name == name) return format;
  }
  for (const PcmType& type : kPcmTypes) {
    if (type.name == name) return FileFormat{type.name, Kind::Pcm};
  }
  return std::nullopt;
}

std::optional<FileFormat> format_of(const std::filesystem::path& path, bool with_events) {
  if (!path.has_extension()) return std::nullopt;
  const std::optional<FileFormat> format = find_format(lower_case_extension(path).substr(1));
  return format && (with_events || format->kind != Kind::Events) ? format : std::nullopt;
}

bool is_named_raw(const std::filesystem::path& path) {
  const std::string extension = lower_case_extension(path);
  return extension == ".raw" || extension == ".pcm";
}

}  // namespace pl
