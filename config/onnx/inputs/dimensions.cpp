#include "config/onnx/inputs/dimensions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "config/text.h"
#include "engine/error.h"

namespace pl::onnx {

bool is_named_like_time(const Dimension& axis) {
  return axis.name == "T" || axis.name == "t" ||
         (mentions(axis.name, {"time", "frame", "seq", "len", "step"}) && !mentions(axis.name, {"batch"}));
}

bool mentions(std::string_view name, std::initializer_list<std::string_view> words) {
  const std::string lower = lower_case(name);
  return std::any_of(words.begin(), words.end(),
                     [&](auto word) { return lower.find(word) != std::string::npos; });
}

const std::vector<Dimension>& dimensions_of(const InputData& input) {
  if (!input.shape)
    throw Error("the model does not state its shape", "export the model with the shapes of its inputs");
  return *input.shape;
}

Shape sizes_of(const InputData& input) {
  Shape shape;
  for (const Dimension& axis : dimensions_of(input)) shape.push_back(axis.size.value_or(1));
  return shape;
}

std::string describe(const std::vector<Dimension>& shape) {
  std::vector<std::string> sizes;
  for (const Dimension& axis : shape)
    sizes.push_back(axis.size ? std::to_string(*axis.size) : axis.name.empty() ? "?" : axis.name);
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

}  // namespace pl::onnx
