#include "apps/io/input_file.h"

#include <cstring>

#include "api/os/file.h"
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
      descriptor_(path == "-" ? Descriptor(dup(STDIN_FILENO)) : open_to_read(path)) {
  throw_if_interrupted();  // opening a FIFO waits for its other end
  const std::optional<FileStatus> status = descriptor_ ? file_status(descriptor_.get()) : std::nullopt;
  if (!status) {
    throw Error(name_, fmt::format("cannot read the file ({})", describe_errno()),
                "check its path and permissions");
  }
  if (status->kind == FileStatus::Kind::Folder) throw Error(name_, "this is a folder", "name a file");
  if (status->kind == FileStatus::Kind::Regular) size_ = status->size;
}

std::string_view InputFile::peek(Index least) {
  while (end_ - begin_ < least && read_more()) continue;
  return std::string_view(buffer_).substr(begin_, end_ - begin_);
}

void InputFile::skip(Index bytes) {
  begin_ += bytes;
  position_ += bytes;
}

void InputFile::read_at(Index offset, void* target, Index bytes) const {
  const Index got = read_at_offset(descriptor_.get(), offset, target, bytes);
  if (got != bytes) throw read_failure(name_, got < 0 ? describe_errno() : "the file has shrunk");
}

/// Returns false once Ctrl-C has ended the pipe. A recorder gets the same signal, and a moment to write its
/// last block.
bool InputFile::wait_for_pipe() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kPollInterval(100), kGrace(250);
  while (true) {
    const bool is_ready = wait_to_read(descriptor_.get(), kPollInterval);
    throw_if_interrupted();
    if (!pipe_deadline_ && capture_interruption()) pipe_deadline_ = Clock::now() + kGrace;
    if (pipe_deadline_ && Clock::now() > *pipe_deadline_) return false;
    if (is_ready) return true;
  }
}

bool InputFile::read_more() {
  if (ended_) return false;
  if (begin_ > 0) std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  if (std::ssize(buffer_) < end_ + kBlockBytes) buffer_.resize(end_ + kBlockBytes);

  const bool is_open = size_ || wait_for_pipe();
  const Index got = is_open ? read(descriptor_.get(), buffer_.data() + end_, buffer_.size() - end_) : 0;
  if (got < 0 && errno != EINTR && errno != EAGAIN) throw read_failure(name_, describe_errno());
  // Ctrl-C also ends whatever feeds a pipe, and that must not pass for the end of the signal.
  throw_if_interrupted();
  // With nothing captured, there is no reason to replace an older file.
  if (const auto stop = capture_interruption(); stop && got == 0 && !size_ && position_ + end_ == 0)
    throw Interruption{stop->signal};
  end_ += std::max<Index>(got, 0);
  ended_ = got == 0;
  return !ended_;
}

}  // namespace pl
