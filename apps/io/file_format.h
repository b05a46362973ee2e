#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pl {

/// A way to store a signal.
struct FileFormat {
  enum class Kind { Audio, Npy, Table, Pcm, Events, Edf };

  /// The usual extension, such as "wav"; for raw PCM, the type of sample, such as "s16le".
  std::string_view name;
  Kind kind;

  /// Tables and EDF files hold measurements, in channels that are chosen by name.
  bool has_columns() const { return kind == Kind::Table || kind == Kind::Edf; }
};

/// Those that can be written.
std::vector<std::string> format_names();
std::optional<FileFormat> find_format(std::string_view name);

/// The format that a path's extension names, in either case. Those that only hold events must be asked for.
std::optional<FileFormat> format_of(const std::filesystem::path& path, bool with_events = false);

/// Whether the extension says that a file holds raw samples, but not of which type.
bool is_named_raw(const std::filesystem::path& path);

}  // namespace pl
