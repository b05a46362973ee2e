#include "apps/io/file_watch.h"

#include <utility>

#include "api/os/file.h"

namespace pl {

FileWatch::Stamp FileWatch::stamp_of(const std::filesystem::path& path) {
  const std::optional<FileStatus> status = file_status(path);
  if (!status) return {};
  std::error_code ignored;
  return {status->id.second, status->size, std::filesystem::last_write_time(path, ignored), status->changed};
}

void FileWatch::watch(const std::vector<std::filesystem::path>& paths) {
  std::map<std::filesystem::path, Stamp> stamps;
  for (const std::filesystem::path& path : paths)
    stamps[path] = stamps_.contains(path) ? stamps_[path] : stamp_of(path);
  stamps_ = std::move(stamps);
}

bool FileWatch::has_changed() {
  bool is_moving = false;
  for (auto& [path, stamp] : stamps_) {
    const Stamp now = stamp_of(path);
    is_moving = std::exchange(stamp, now) != now || is_moving;
  }
  return std::exchange(is_pending_, is_moving) && !is_moving;
}

}  // namespace pl
