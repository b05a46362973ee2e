#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "api/os/atomic_file.h"
#include "engine/shape.h"

namespace pl {

/// An AtomicFile as a command wants it: "-" is standard output, and a write heeds Ctrl-C. Nothing is
/// buffered. A bad path is an Error, and a write that fails throws a Failure.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);

  /// What messages call it.
  const std::string& name() const { return file_.name(); }
  /// Whether something may be reading the bytes as they come.
  bool is_pipe() const;
  bool is_terminal() const;

  void write(std::string_view bytes);

  /// Call this first, to use `write_at`. A pipe then gets everything at `close`, from a temporary file.
  void allow_seeking();
  void write_at(Index offset, std::string_view bytes);

  /// As in AtomicFile.
  void close();
  void commit();

 private:
  int descriptor() const { return spool_ ? spool_.get() : file_.descriptor(); }
  void copy_spool();
  [[noreturn]] void fail() const;

  AtomicFile file_;
  Descriptor spool_;
};

}  // namespace pl
