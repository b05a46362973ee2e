#include "api/os/file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>
#include <tuple>

namespace pl {
namespace {

namespace fs = std::filesystem;

FileStatus from_stat(const struct stat& status) {
  FileStatus result{.size = status.st_size, .id = {status.st_dev, status.st_ino}, .changed = status.st_ctime};
  if (S_ISREG(status.st_mode)) result.kind = FileStatus::Kind::Regular;
  if (S_ISDIR(status.st_mode)) result.kind = FileStatus::Kind::Folder;
  return result;
}

bool poll_for(short events, int descriptor, std::chrono::milliseconds most) {
  pollfd request{.fd = descriptor, .events = events};
  return poll(&request, 1, static_cast<int>(most.count())) > 0;
}

}  // namespace

std::optional<FileStatus> file_status(const fs::path& path) {
  struct stat status = {};
  return stat(path.c_str(), &status) == 0 ? std::optional(from_stat(status)) : std::nullopt;
}

std::optional<FileStatus> file_status(int descriptor) {
  struct stat status = {};
  return fstat(descriptor, &status) == 0 ? std::optional(from_stat(status)) : std::nullopt;
}

bool may_write(const fs::path& path) { return access(path.c_str(), W_OK) == 0; }

bool is_terminal(int descriptor) { return isatty(descriptor) == 1; }

Descriptor open_to_read(const fs::path& path) { return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)); }

Descriptor open_to_write(const fs::path& path) {
  return Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC));
}

Descriptor create_file(const fs::path& path, const fs::path& like) {
  struct stat older = {};
  const bool has_older = stat(like.c_str(), &older) == 0;
  const mode_t mode = has_older ? older.st_mode & 0777 : 0666;
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file || !has_older) return file;
  // Only root may give a file away, and some file systems have neither owners nor modes.
  if (fchown(file.get(), older.st_uid, older.st_gid) != 0) std::ignore = fchown(file.get(), -1, older.st_gid);
  fchmod(file.get(), mode);
  return file;
}

fs::path scratch_folder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

Descriptor create_scratch_file() {
  std::string path = scratch_folder() / "pulseline-XXXXXX";
  Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (file) unlink(path.c_str());
  return file;
}

std::int64_t read_at_offset(int descriptor, std::int64_t offset, void* target, std::int64_t bytes) {
  return pread(descriptor, target, bytes, offset);
}

std::int64_t write_some(int descriptor, std::string_view bytes) {
  return write(descriptor, bytes.data(), bytes.size());
}

bool wait_to_read(int descriptor, std::chrono::milliseconds most) {
  return poll_for(POLLIN, descriptor, most);
}

bool wait_to_write(int descriptor, std::chrono::milliseconds most) {
  return poll_for(POLLOUT, descriptor, most);
}

bool sync_file(int descriptor) { return fsync(descriptor) == 0; }

bool rename_over(const fs::path& from, const fs::path& to) {
  return std::rename(from.c_str(), to.c_str()) == 0;
}

}  // namespace pl
