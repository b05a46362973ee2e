#pragma once

#include <filesystem>
#include <string>

namespace pl {

/// The bytes of a file. Throws an Error with the cause, to which the caller adds the path.
std::string read_file(const std::filesystem::path& path);

}  // namespace pl
