#pragma once

#include <filesystem>
#include <map>

#include "config/load_options.h"

namespace pl {

/// Every file that a load reads passes through here, and is read once.
class Files {
 public:
  explicit Files(const LoadOptions& options) : options_(options) {}

  /// The bytes last as long as this object. Throws an Error with the cause, to which the caller adds the
  /// path.
  std::string_view read(const std::filesystem::path& path);
  /// What has been read, in order.
  const std::vector<std::filesystem::path>& paths() const { return paths_; }

 private:
  const LoadOptions& options_;
  std::map<std::filesystem::path, std::string> from_disk_;
  std::vector<std::filesystem::path> paths_;
};

}  // namespace pl
