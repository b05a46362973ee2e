#include "api/os/atomic_file.h"

#include <fmt/format.h>

#include <random>

#include "api/os/file.h"

namespace pl {

namespace fs = std::filesystem;

WriteFault::WriteFault(std::string_view place, std::string_view problem, int number)
    : std::system_error(number, std::generic_category()),
      cause_(fmt::format("{} ({})", problem, code().message())),
      message_(fmt::format("{}: {}; {}", place, cause_, remedy())) {}

bool WriteFault::is_full_disk() const {
#ifdef EDQUOT  // Windows has none.
  if (code().value() == EDQUOT) return true;
#endif
  return code().value() == ENOSPC || code().value() == EFBIG;
}

std::string_view WriteFault::remedy() const {
  if (is_full_disk()) return "free some space, or write to another disk";
  switch (code().value()) {
    case ENOENT: return "create its folder first";
    case EPIPE: return "check the program that reads it";
    case EBUSY: return "close the program that has it open";
    case EIO: return "check the disk";
    default: return "choose a place where you may write";
  }
}

AtomicFile::AtomicFile(const fs::path& path) : name_(path.string()) {
  if (const auto status = file_status(path); !status || status->kind == FileStatus::Kind::Regular) {
    create_draft(path);
    return;
  }
  descriptor_ = open_to_write(path);
  if (!descriptor_) throw WriteFault(name_, "cannot write the file");
}

AtomicFile::AtomicFile(std::string name, Descriptor descriptor)
    : name_(std::move(name)), descriptor_(std::move(descriptor)) {}

AtomicFile::~AtomicFile() {
  if (std::error_code ignored; is_draft()) fs::remove(draft_, ignored);
}

void AtomicFile::create_draft(const fs::path& path) {
  const bool replaces = file_status(path).has_value();
  if (replaces ? !may_write(path) : errno != ENOENT) throw WriteFault(name_, "cannot write the file");
  target_ = follow_links(path);
  const fs::path draft =
      target_.parent_path() / fmt::format(".pulseline-{:08x}.part", std::random_device{}());
  descriptor_ = create_file(draft, /*like=*/path);
  if (!descriptor_) throw WriteFault(name_, "cannot write in the file's folder");
  draft_ = draft;
  // A power cut must not leave the old file gone and the new one unwritten.
  if (replaces) make_durable();
}

void AtomicFile::write(std::string_view bytes) {
  if (!descriptor_.write_all(bytes)) throw WriteFault(name_, "writing failed");
}

void AtomicFile::close() {
  if ((syncs_ && !sync_file(descriptor())) || !descriptor_.close()) throw WriteFault(name_, "writing failed");
}

void AtomicFile::commit() {
  if (!is_draft()) return;
  if (!rename_over(draft_, target_)) throw WriteFault(name_, "cannot replace the file");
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
