#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "api/os/descriptor.h"
#include "config/audio/byte_source.h"

namespace pl {

/// The bytes of a file, a pipe, or standard input ("-"). It reads in large blocks, but waits for no more
/// than it is asked for.
class InputFile final : public ByteSource {
 public:
  explicit InputFile(const std::filesystem::path& path);

  /// What messages call it.
  const std::string& name() const { return name_; }
  /// Whether this is a pipe that Ctrl-C ended, perhaps in the middle of a frame.
  bool was_interrupted() const { return pipe_deadline_.has_value(); }

  const std::filesystem::path& path() const override { return path_; }
  std::optional<Index> size() const override { return size_; }
  Index position() const override { return position_; }
  std::string_view peek(Index least) override;
  void skip(Index bytes) override;
  void read_at(Index offset, void* target, Index bytes) const override;

 private:
  bool read_more();
  bool wait_for_pipe();

  std::filesystem::path path_;
  std::string name_;
  Descriptor descriptor_;
  std::optional<Index> size_;
  std::string buffer_;
  Index begin_ = 0;
  Index end_ = 0;
  Index position_ = 0;
  bool ended_ = false;
  /// After Ctrl-C, the time until which the pipe is still read.
  std::optional<std::chrono::steady_clock::time_point> pipe_deadline_;
};

}  // namespace pl
