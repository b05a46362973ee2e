#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "api/os/descriptor.h"

namespace pl {

/// Why a file could not be written. It reads "place: cause; remedy", and its code is `errno`.
class WriteFault : public std::system_error {
 public:
  /// `problem` is the cause, less the system's own words for it.
  WriteFault(std::string_view place, std::string_view problem, int number = errno);

  const char* what() const noexcept override { return message_.c_str(); }
  const std::string& cause() const { return cause_; }
  std::string_view remedy() const;
  bool is_full_disk() const;

 private:
  std::string cause_;
  std::string message_;
};

/// A file that appears under its name only on `commit`. Until then an older one stays whole, and without it
/// nothing is left behind. The older one's mode and owner, and links to it, are kept. A FIFO or a device
/// cannot be replaced, and gets the bytes as they come. Each fault is a WriteFault.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  /// Passes the bytes on to something that is already open.
  AtomicFile(std::string name, Descriptor descriptor);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  /// What messages call it.
  const std::string& name() const { return name_; }
  int descriptor() const { return descriptor_.get(); }
  /// Whether the bytes go to a hidden file that waits for `commit`.
  bool is_draft() const { return !draft_.empty(); }

  void write(std::string_view bytes);
  /// Has `close` wait until the bytes are on the disk, as it does anyway if they replace others.
  void make_durable() { syncs_ = is_draft(); }
  /// Ends the writing. This can fail on a full disk, so close all of a run's files before committing any.
  void close();
  void commit();

 private:
  void create_draft(const std::filesystem::path& path);

  std::string name_;
  Descriptor descriptor_;
  std::filesystem::path draft_;
  std::filesystem::path target_;
  bool syncs_ = false;
};

/// Whatever happens, even a power cut, `path` then holds either what it held or all of `bytes`.
void replace_file(const std::filesystem::path& path, std::string_view bytes);

/// The file that writing to `path` would reach, which need not exist yet.
std::filesystem::path follow_links(std::filesystem::path path);

}  // namespace pl
