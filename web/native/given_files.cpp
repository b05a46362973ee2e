// A browser has no disk, so this stands in for config/file_contents.cpp. It asks JavaScript for each file.

#include "config/file_contents.h"
#include "engine/error.h"

/// The size of the file that was given for this path, or -1.
extern "C" [[clang::import_module("host"), clang::import_name("find_file")]] double host_find_file(
    const char* path, std::size_t length);
/// Copies the file that was last found.
extern "C" [[clang::import_module("host"), clang::import_name("copy_file")]] void host_copy_file(
    char* target);

namespace pl {

std::string read_file(const std::filesystem::path& path, const Limits& limits) {
  const std::string name = path.lexically_normal().string();
  const double size = host_find_file(name.data(), name.size());
  if (size < 0) throw Error("this file was not given", "add it to `files`");
  limits.check(Limit::FileSize, size, "the file");
  std::string bytes(static_cast<std::size_t>(size), '\0');
  host_copy_file(bytes.data());
  return bytes;
}

/// Only what the caller has given can be read, so there is no way out of any folder.
bool lies_within(const std::filesystem::path& /*path*/, const std::filesystem::path& /*folder*/) {
  return true;
}

}  // namespace pl
