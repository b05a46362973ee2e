#include "apps/io/file_watch.h"

#include <sys/stat.h>

#include <utility>

namespace pl {

FileWatch::Stamp FileWatch::stamp_of(const std::filesystem::path& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) return {};
  std::error_code ignored;
  return {status.st_ino, status.st_size, std::filesystem::last_write_time(path, ignored), status.st_ctime};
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
