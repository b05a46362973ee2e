#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace pl {

/// A PUT of a pipeline, as it came.
struct Upload {
  std::string name;
  /// The request's path and query, still encoded.
  std::string target;
  std::string body;
  /// A digest of the pipeline on the command line that has the same name, or 0. If that has changed by the
  /// next start, the operator has edited the file since the PUT, and the file wins.
  std::uint64_t replaces = 0;
};

/// The pipelines that were PUT, as STATE/.pipelines/NAME.put, so that the next daemon serves them too. These
/// calls wait for the disk, and throw if it fails.
class Uploads {
 public:
  explicit Uploads(const std::filesystem::path& state) : folder_(state / ".pipelines") {}

  void save(const Upload& upload) const;
  void remove(const std::string& name) const;
  std::vector<std::string> names() const;
  Upload read(const std::string& name) const;

 private:
  std::filesystem::path path_of(const std::string& name) const;

  std::filesystem::path folder_;
};

}  // namespace pl
