#include "config/file_contents.h"

#include <fmt/format.h>

#include <fstream>
#include <iterator>
#include <sstream>
#include <system_error>

#include "engine/error.h"

namespace pl {

std::string read_file(const std::filesystem::path& path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    throw Error("this is a folder", "name a file");
  }
  const std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw Error(fmt::format("cannot read the file ({})", std::generic_category().message(errno)),
                "check its path and permissions");
  }
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

}  // namespace pl
