#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <set>

#include "config/load_options.h"
#include "config/tensors/safetensors.h"

namespace pl {

/// Every file that a load reads passes through here, and is read once.
class Files {
 public:
  explicit Files(const LoadOptions& options) : options_(options) {}

  /// The bytes last as long as this object. Throws an Error with the cause, to which the caller adds the
  /// path.
  std::string_view read(const std::filesystem::path& path);
  /// The same for a file of many tensors, whose header is parsed only once.
  const Safetensors& read_safetensors(const std::filesystem::path& path);
  /// The same for a file that is to be decoded as audio.
  std::string_view read_audio(const std::filesystem::path& path);
  bool is_audio(const std::filesystem::path& path) const { return audio_.contains(path); }
  /// What has been read, in order.
  const std::vector<std::filesystem::path>& paths() const { return paths_; }

 private:
  std::string read_from_disk(const std::filesystem::path& path) const;

  const LoadOptions& options_;
  std::deque<std::string> from_disk_;
  std::map<std::filesystem::path, std::string_view> contents_;
  std::map<std::filesystem::path, Safetensors> archives_;
  std::set<std::filesystem::path> audio_;
  std::vector<std::filesystem::path> paths_;
};

}  // namespace pl
