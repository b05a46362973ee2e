#pragma once

#include <map>
#include <string_view>

namespace pl {

/// The files that the build put into the binary, by their paths in the source tree. apps/CMakeLists.txt lists
/// them, and cmake/embed.cmake writes the definition.
const std::map<std::string_view, std::string_view>& embedded_files();

}  // namespace pl
