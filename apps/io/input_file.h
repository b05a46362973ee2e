#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "api/os/descriptor.h"
#include "engine/shape.h"

namespace pl {

/// The bytes of a file, a pipe, or standard input ("-"). It reads in large blocks, but waits for no more
/// than it is asked for.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  /// What messages call it.
  const std::string& name() const { return name_; }
  const std::filesystem::path& path() const { return path_; }
  /// Absent for a pipe.
  std::optional<Index> size() const { return size_; }
  /// The bytes skipped so far.
  Index position() const { return position_; }

  /// The bytes that have arrived and not been skipped: at least `least`, unless the file ends first. They
  /// stay valid until the next `peek`.
  std::string_view peek(Index least);
  /// Waits only as long as the bytes that have come match.
  bool starts_with(std::string_view magic);
  /// Moves past bytes that `peek` has shown.
  void skip(Index bytes);

  /// Reads from anywhere in a file that is not a pipe.
  void read_at(Index offset, void* target, Index bytes) const;

 private:
  bool read_more();

  std::filesystem::path path_;
  std::string name_;
  Descriptor descriptor_;
  std::optional<Index> size_;
  std::string buffer_;
  Index begin_ = 0;
  Index end_ = 0;
  Index position_ = 0;
  bool ended_ = false;
};

}  // namespace pl
