#include "apps/io/input_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <cstring>

#include "apps/io/failure.h"
#include "apps/io/interruption.h"
#include "engine/error.h"

namespace pl {
namespace {

constexpr Index kBlockBytes = Index{1} << 16;

Failure read_failure(std::string_view name, std::string_view cause) {
  return {name, fmt::format("reading failed ({})", cause), "check the file and its device"};
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path)
    : path_(path == "-" ? "/dev/stdin" : path),
      name_(path == "-" ? "standard input" : path.string()),
      descriptor_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  throw_if_interrupted();  // opening a FIFO waits for its other end
  struct stat status = {};
  if (!descriptor_ || fstat(descriptor_.get(), &status) != 0) {
    throw Error(name_, fmt::format("cannot read the file ({})", describe_errno()),
                "check its path and permissions");
  }
  if (S_ISDIR(status.st_mode)) throw Error(name_, "this is a folder", "name a file");
  if (S_ISREG(status.st_mode)) size_ = status.st_size;
}

std::string_view InputFile::peek(Index least) {
  while (end_ - begin_ < least && read_more()) continue;
  return std::string_view(buffer_).substr(begin_, end_ - begin_);
}

bool InputFile::starts_with(std::string_view magic) {
  for (Index bytes = 1; bytes <= std::ssize(magic); ++bytes) {
    if (!peek(bytes).starts_with(magic.substr(0, bytes))) return false;
  }
  return true;
}

void InputFile::skip(Index bytes) {
  begin_ += bytes;
  position_ += bytes;
}

void InputFile::read_at(Index offset, void* target, Index bytes) const {
  const Index got = pread(descriptor_.get(), target, bytes, offset);
  if (got != bytes) throw read_failure(name_, got < 0 ? describe_errno() : "the file has shrunk");
}

bool InputFile::read_more() {
  if (ended_) return false;
  if (begin_ > 0) std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  if (std::ssize(buffer_) < end_ + kBlockBytes) buffer_.resize(end_ + kBlockBytes);

  if (!size_) wait_until_ready(descriptor_.get(), POLLIN);
  const Index got = read(descriptor_.get(), buffer_.data() + end_, buffer_.size() - end_);
  if (got < 0 && errno != EINTR && errno != EAGAIN) throw read_failure(name_, describe_errno());
  // Ctrl-C also ends whatever feeds a pipe, and that must not pass for the end of the signal.
  throw_if_interrupted();
  end_ += std::max<Index>(got, 0);
  ended_ = got == 0;
  return !ended_;
}

}  // namespace pl
