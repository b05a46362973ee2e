#pragma once

#include <filesystem>
#include <string>

#include "engine/limits.h"

namespace pl {

/// The bytes of a file. Throws an Error with the cause, to which the caller adds the path.
std::string read_file(const std::filesystem::path& path, const Limits& limits = {});

/// Whether both exist, and the one is in the other once links have been followed.
bool lies_within(const std::filesystem::path& path, const std::filesystem::path& folder);

}  // namespace pl
