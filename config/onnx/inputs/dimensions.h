#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "config/onnx/model_file.h"

// The shapes that a model declares for its inputs, and what the names in them suggest.

namespace pl::onnx {

bool is_named_like_time(const Dimension& axis);

/// Whether a name holds one of these words, in either case.
bool mentions(std::string_view name, std::initializer_list<std::string_view> words);

/// Throws if the shape is not stated.
const std::vector<Dimension>& dimensions_of(const InputData& input);
/// With 1 for each symbolic axis.
Shape sizes_of(const InputData& input);
/// "[batch, 30, 9]"
std::string describe(const std::vector<Dimension>& shape);

}  // namespace pl::onnx
