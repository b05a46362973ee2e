#pragma once

#include <map>
#include <string_view>

namespace pl {

/// The files in library/, by their paths in the source tree. The build writes the definition.
const std::map<std::string_view, std::string_view>& library_files();

}  // namespace pl
