#include "ops/events/threshold.h"

#include <fmt/format.h>

#include "engine/error.h"

namespace pl {

Threshold read_threshold(NodeRequest& request, std::string_view attribute) {
  Threshold threshold{request.get<std::vector<double>>(attribute)};
  const Index count = std::ssize(threshold.values);
  const Index channels = element_count(request.input_shape());
  if (count != 1 && count != channels) {
    throw Error(fmt::format("'{}' has {} numbers, and the input's frames are {}", attribute, count,
                            to_string(request.input_shape())),
                "give one number, or one for each channel");
  }
  if (const auto live = request.live.find(attribute); live != request.live.end()) {
    threshold.input = std::ssize(request.inputs);
    request.inputs.push_back(live->second);
  }
  return threshold;
}

}  // namespace pl
