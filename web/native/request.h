#pragma once

#include <string_view>

#include "config/load_options.h"

namespace pl::web {

/// What JavaScript's `load` was asked for.
struct Request {
  std::filesystem::path name;
  LoadOptions options;
};

/// Reads a JSON object of `name` and the options, as index.d.ts lists them.
Request parse_request(std::string_view text);

}  // namespace pl::web
