#pragma once

#include <filesystem>
#include <map>
#include <tuple>
#include <vector>

namespace pl {

/// Notices when files are saved, whether in place or by renaming another over them. It looks only when asked.
class FileWatch {
 public:
  /// Files that were already watched keep what is known of them, so a save since the last look still counts.
  void watch(const std::vector<std::filesystem::path>& paths);

  /// True once for each change, at the first look that finds the files as the look before did. So a file that
  /// is still being written is left alone.
  bool has_changed();

 private:
  /// Inode, size and the times of the last changes; all zero for a missing file.
  using Stamp = std::tuple<std::uint64_t, std::int64_t, std::filesystem::file_time_type, std::int64_t>;
  static Stamp stamp_of(const std::filesystem::path& path);

  std::map<std::filesystem::path, Stamp> stamps_;
  bool is_pending_ = false;
};

}  // namespace pl
