#include "config/files.h"

#include "config/file_contents.h"

namespace pl {
namespace {

namespace fs = std::filesystem;

/// Links are followed first, so that none leads out of the folder.
bool lies_within(const fs::path& path, const fs::path& folder) {
  std::error_code fault;
  const fs::path root = fs::canonical(folder, fault);
  if (fault) return false;
  const fs::path real = fs::canonical(path, fault);
  return !fault && std::mismatch(root.begin(), root.end(), real.begin(), real.end()).first == root.end();
}

}  // namespace

std::string_view Files::read(const fs::path& path) {
  if (std::find(paths_.begin(), paths_.end(), path) == paths_.end()) paths_.push_back(path);
  if (const auto given = options_.files.find(path); given != options_.files.end()) return given->second;
  if (const auto known = from_disk_.find(path); known != from_disk_.end()) return known->second;
  // One message for both cases, so that it does not tell what exists elsewhere.
  if (options_.root && !lies_within(path, *options_.root)) {
    throw options_.root->empty()
        ? Error("this pipeline may not read files", "write its weights inline, or allow a folder of models")
        : Error("there is no such file in the folder of models",
                "copy it there, and give its path from there");
  }
  return from_disk_[path] = read_file(path);
}

}  // namespace pl
