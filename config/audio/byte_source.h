#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "engine/shape.h"

namespace pl {

/// The bytes of a file, a pipe or a buffer, as a decoder reads them.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  /// Absent for a pipe.
  virtual std::optional<Index> size() const = 0;
  /// The bytes skipped so far.
  virtual Index position() const = 0;
  /// The bytes that have arrived and not been skipped: at least `least`, unless the source ends first. They
  /// stay valid until the next `peek`.
  virtual std::string_view peek(Index least) = 0;
  /// Moves past bytes that `peek` has shown.
  virtual void skip(Index bytes) = 0;
  /// Reads from anywhere in a source that is not a pipe.
  virtual void read_at(Index offset, void* target, Index bytes) const = 0;
  /// Empty unless it is a file.
  virtual const std::filesystem::path& path() const = 0;
  /// Its extension may hint at the format, even where there is no file to open.
  virtual const std::filesystem::path& file_name() const { return path(); }

  /// Waits only as long as the bytes that have come match.
  bool starts_with(std::string_view magic) {
    for (Index bytes = 1; bytes <= std::ssize(magic); ++bytes) {
      if (!peek(bytes).starts_with(magic.substr(0, bytes))) return false;
    }
    return true;
  }

  /// Up to `most` bytes from anywhere in a source that is not a pipe.
  std::string bytes_at(Index offset, Index most) const {
    std::string bytes(std::max<Index>(std::min(most, size().value_or(0) - offset), 0), '\0');
    if (!bytes.empty()) read_at(offset, bytes.data(), std::ssize(bytes));
    return bytes;
  }
};

class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(std::string_view bytes) : bytes_(bytes) {}

  std::optional<Index> size() const override { return std::ssize(bytes_); }
  Index position() const override { return position_; }
  std::string_view peek(Index /*least*/) override { return bytes_.substr(position_); }
  void skip(Index bytes) override { position_ += bytes; }
  void read_at(Index offset, void* target, Index bytes) const override {
    bytes_.copy(static_cast<char*>(target), bytes, offset);
  }
  const std::filesystem::path& path() const override { return no_path_; }

 private:
  std::string_view bytes_;
  Index position_ = 0;
  std::filesystem::path no_path_;
};

}  // namespace pl
