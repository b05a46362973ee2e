#include "api/os/atomic_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <random>
#include <tuple>

namespace pl {

namespace fs = std::filesystem;

WriteFault::WriteFault(std::string_view place, std::string_view problem, int number)
    : std::system_error(number, std::generic_category()),
      cause_(fmt::format("{} ({})", problem, code().message())),
      message_(fmt::format("{}: {}; {}", place, cause_, remedy())) {}

bool WriteFault::is_full_disk() const {
  return code().value() == ENOSPC || code().value() == EDQUOT || code().value() == EFBIG;
}

std::string_view WriteFault::remedy() const {
  if (is_full_disk()) return "free some space, or write to another disk";
  switch (code().value()) {
    case ENOENT: return "create its folder first";
    case EPIPE: return "check the program that reads it";
    case EIO: return "check the disk";
    default: return "choose a place where you may write";
  }
}

AtomicFile::AtomicFile(const fs::path& path) : name_(path.string()) {
  if (struct stat status = {}; stat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode)) {
    create_draft(path);
    return;
  }
  descriptor_ = Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!descriptor_) throw WriteFault(name_, "cannot write the file");
}

AtomicFile::AtomicFile(std::string name, Descriptor descriptor)
    : name_(std::move(name)), descriptor_(std::move(descriptor)) {}

AtomicFile::~AtomicFile() {
  if (is_draft()) unlink(draft_.c_str());
}

void AtomicFile::create_draft(const fs::path& path) {
  struct stat older = {};
  const bool replaces = stat(path.c_str(), &older) == 0;
  if (replaces ? access(path.c_str(), W_OK) != 0 : errno != ENOENT)
    throw WriteFault(name_, "cannot write the file");
  target_ = follow_links(path);
  const fs::path draft =
      target_.parent_path() / fmt::format(".pulseline-{:08x}.part", std::random_device{}());
  const mode_t mode = replaces ? older.st_mode & 0777 : 0666;
  descriptor_ = Descriptor(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!descriptor_) throw WriteFault(name_, "cannot write in the file's folder");
  draft_ = draft;
  if (!replaces) return;
  // Only root may give a file away, and some file systems have neither owners nor modes.
  if (fchown(descriptor(), older.st_uid, older.st_gid) != 0)
    std::ignore = fchown(descriptor(), -1, older.st_gid);
  fchmod(descriptor(), mode);
  // A power cut must not leave the old file gone and the new one unwritten.
  make_durable();
}

void AtomicFile::write(std::string_view bytes) {
  if (!descriptor_.write_all(bytes)) throw WriteFault(name_, "writing failed");
}

void AtomicFile::close() {
  if ((syncs_ && fsync(descriptor()) != 0) || !descriptor_.close()) throw WriteFault(name_, "writing failed");
}

void AtomicFile::commit() {
  if (!is_draft()) return;
  if (rename(draft_.c_str(), target_.c_str()) != 0) throw WriteFault(name_, "cannot replace the file");
  draft_.clear();
}

void replace_file(const fs::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.make_durable();
  file.write(bytes);
  file.close();
  file.commit();
}

fs::path follow_links(fs::path path) {
  // As many as Linux follows. Past that, opening the file tells of the loop.
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, ignored); ++links)
    path = path.parent_path() / fs::read_symlink(path, ignored);
  return path;
}

}  // namespace pl
