#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "apps/io/descriptor.h"
#include "engine/shape.h"

namespace pl {

/// A file that appears under its name only on `commit`. Until then an older one stays whole, and without it
/// nothing is left behind. Standard output ("-"), pipes and devices are written as the bytes come.
/// Nothing is buffered, and a write that fails throws a Failure.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// What messages call it.
  const std::string& name() const { return name_; }
  /// Whether something may be reading the bytes as they come.
  bool is_pipe() const { return is_pipe_; }
  bool is_terminal() const { return isatty(descriptor_.get()) == 1; }

  void write(std::string_view bytes);

  /// Call this first, to use `write_at`. A pipe then gets everything at `close`, from a temporary file.
  void allow_seeking();
  void write_at(Index offset, std::string_view bytes);

  /// Ends the writing. This can fail on a full disk, so close all of a run's files before committing any.
  void close();
  void commit();

 private:
  void create_draft(const std::filesystem::path& path);
  void copy_spool();
  [[noreturn]] void fail() const;

  std::string name_;
  Descriptor descriptor_;
  bool is_pipe_ = false;
  /// The hidden file that is renamed to `target_`. Empty if the bytes go straight to their place.
  std::filesystem::path draft_;
  std::filesystem::path target_;
  bool replaces_a_file_ = false;
  Descriptor spool_;
};

}  // namespace pl
