#include "apps/io/output_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <cstdlib>
#include <random>

#include "apps/io/failure.h"
#include "apps/io/interruption.h"
#include "engine/error.h"

namespace pl {
namespace {

namespace fs = std::filesystem;

Error cannot_create(std::string_view name) {
  return {name, fmt::format("cannot write the file ({})", describe_errno()),
          errno == ENOENT ? "create its folder first" : "choose a place where you may write"};
}

}  // namespace

OutputFile::OutputFile(const fs::path& path) : name_(path == "-" ? "standard output" : path.string()) {
  struct stat status = {};
  if (path == "-" || path == "/dev/stdout") {
    descriptor_ = Descriptor(dup(STDOUT_FILENO));
    is_pipe_ = fstat(STDOUT_FILENO, &status) != 0 || !S_ISREG(status.st_mode);
  } else if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    descriptor_ = Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    is_pipe_ = true;
    throw_if_interrupted();
  } else {
    create_draft(path);
  }
  if (!descriptor_) throw cannot_create(name_);
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void OutputFile::create_draft(const fs::path& path) {
  struct stat older = {};
  replaces_a_file_ = stat(path.c_str(), &older) == 0;
  if (replaces_a_file_ ? access(path.c_str(), W_OK) != 0 : errno != ENOENT) throw cannot_create(name_);
  // Replace the file that a link points to, and keep the link.
  target_ = replaces_a_file_ ? fs::canonical(path) : path;
  const fs::path draft =
      target_.parent_path() / fmt::format(".pulseline-{:08x}.part", std::random_device{}());
  descriptor_ = Descriptor(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!descriptor_) throw cannot_create(name_);
  draft_ = draft;
  if (replaces_a_file_) fchmod(descriptor_.get(), older.st_mode & 0777);
}

void OutputFile::write(std::string_view bytes) {
  const int descriptor = spool_ ? spool_.get() : descriptor_.get();
  while (!bytes.empty()) {
    throw_if_interrupted();
    const Index written = ::write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN || errno == EINTR) {
      wait_until_ready(descriptor, POLLOUT);
    } else {
      fail();
    }
  }
}

void OutputFile::allow_seeking() {
  if (!draft_.empty()) return;
  std::string path = fs::temp_directory_path() / "pulseline-XXXXXX";
  spool_ = Descriptor(mkstemp(path.data()));
  if (!spool_) {
    throw Failure(name_, fmt::format("cannot make the temporary file {} ({})", path, describe_errno()),
                  "set TMPDIR to a folder where you may write");
  }
  unlink(path.c_str());
}

void OutputFile::write_at(Index offset, std::string_view bytes) {
  if (lseek(spool_ ? spool_.get() : descriptor_.get(), offset, SEEK_SET) < 0) fail();
  write(bytes);
}

void OutputFile::close() {
  if (spool_) copy_spool();
  // A power cut must not leave the old file gone and the new one unwritten.
  if (replaces_a_file_ && fsync(descriptor_.get()) != 0) fail();
  if (!descriptor_.close()) fail();
}

void OutputFile::commit() {
  if (draft_.empty()) return;
  if (rename(draft_.c_str(), target_.c_str()) != 0) fail();
  draft_.clear();
}

void OutputFile::copy_spool() {
  const Descriptor spool = std::exchange(spool_, {});
  std::string block(std::size_t{1} << 16, '\0');
  for (Index offset = 0, got = 1; got > 0; offset += got) {
    got = pread(spool.get(), block.data(), block.size(), offset);
    if (got < 0) fail();
    write(std::string_view(block).substr(0, got));
  }
}

void OutputFile::fail() const {
  const int fault = errno;
  const std::string cause = fmt::format("writing failed ({})", describe_errno());
  throw_if_interrupted();
  if (fault == EPIPE)
    throw Failure(name_, "the pipe was closed before the end", "check the program that reads it");
  const bool full = fault == ENOSPC || fault == EDQUOT || fault == EFBIG;
  throw Failure(name_, cause, full ? "free some space, or write to another disk" : "check the disk");
}

}  // namespace pl
