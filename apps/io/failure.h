#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string_view>

namespace pl {

/// A fault of the surroundings while running, such as a full disk. Unlike an Error, it is not the caller's.
class Failure : public std::runtime_error {
 public:
  Failure(std::string_view place, std::string_view cause, std::string_view remedy)
      : std::runtime_error(fmt::format("{}: {}; {}", place, cause, remedy)) {}
};

}  // namespace pl
