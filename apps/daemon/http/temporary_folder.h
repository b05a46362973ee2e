#pragma once

#include <filesystem>
#include <string>

#include "api/os/descriptor.h"

namespace pl {

/// A private folder in $TMPDIR for one posted file and its result. It is locked while in use.
class TemporaryFolder {
 public:
  /// Throws a Failure.
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::filesystem::path operator/(std::string_view name) const { return std::filesystem::path(path_) / name; }

  /// The text without this folder's path, which would mean nothing to a client.
  std::string hidden_in(std::string text) const;

  /// Removes the folders that killed daemons left. Those of running ones are locked, and stay.
  static void remove_abandoned();

 private:
  std::string path_;
  Descriptor lock_;
};

}  // namespace pl
