#include "engine/fault.h"

#include <fmt/format.h>

namespace pl {

Error Fault::at_frame(Frames frame) const {
  const auto filled = [&](const char* text) {
    return fmt::format(fmt::runtime(text), fmt::arg("value", value), fmt::arg("bound", bound));
  };
  return Error::of_stream(fmt::format("at frame {}, {}", frame, filled(cause)), filled(remedy));
}

}  // namespace pl
