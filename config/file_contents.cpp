#include "config/file_contents.h"

#include <fmt/format.h>

#include <fstream>

#include "engine/error.h"

namespace pl {

std::string read_file(const std::filesystem::path& path, const Limits& limits) {
  std::error_code fault;
  if (std::filesystem::is_directory(path, fault)) throw Error("this is a folder", "name a file");
  const auto unreadable = [] {
    return Error(fmt::format("cannot read the file ({})", std::generic_category().message(errno)),
                 "check its path and permissions");
  };
  std::ifstream file(path, std::ios::binary);
  if (!file) throw unreadable();

  std::string bytes;
  if (const std::uintmax_t size = std::filesystem::file_size(path, fault); !fault) {
    limits.check(Limit::FileSize, static_cast<double>(size), "the file");
    bytes.reserve(size);
  }
  // A pipe or a device has no size, and may have no end.
  for (std::string block(64 << 10, '\0'); file.read(block.data(), std::ssize(block)).gcount() > 0;) {
    limits.check(Limit::FileSize, static_cast<double>(std::ssize(bytes) + file.gcount()), "the file");
    bytes.append(block, 0, file.gcount());
  }
  if (file.bad()) throw unreadable();
  return bytes;
}

bool lies_within(const std::filesystem::path& path, const std::filesystem::path& folder) {
  std::error_code fault;
  const std::filesystem::path root = std::filesystem::canonical(folder, fault);
  if (fault) return false;
  const std::filesystem::path real = std::filesystem::canonical(path, fault);
  return !fault && std::mismatch(root.begin(), root.end(), real.begin(), real.end()).first == root.end();
}

}  // namespace pl
