#pragma once

#include <string_view>

namespace pl {

/// The form to which a user has asked for weights to be narrowed, trading accuracy for speed.
enum class Quantize { None, Float16, Int8 };

/// Throws an Error unless `name` is "float16" or "int8".
Quantize parse_quantize(std::string_view name);

constexpr std::string_view to_string(Quantize quantize) {
  return quantize == Quantize::Float16 ? "float16" : quantize == Quantize::Int8 ? "int8" : "none";
}

}  // namespace pl
