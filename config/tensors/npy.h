#pragma once

#include <string>
#include <string_view>

#include "config/tensors/element_type.h"

namespace pl {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// The bytes at the start of a `.npy` file from which the size of its header is known.
constexpr Index kNpyPrefixBytes = 12;

struct NpyHeader {
  ElementType element;
  Shape shape;
  /// The first axis varies fastest.
  bool fortran_order = false;
};

/// Where the numbers begin in a file that starts with `prefix`. Throws if it is not a `.npy`.
Index npy_header_bytes(std::string_view prefix);

/// Parses the header of a file that starts with `start`.
NpyHeader parse_npy_header(std::string_view start);

/// The array in a whole `.npy` file.
Tensor parse_npy(std::string_view file);

/// The header of a row-major array. Its size does not depend on the first axis, so a writer can put it
/// down early, and correct it once the length is known.
std::string format_npy_header(DType dtype, const Shape& shape);

}  // namespace pl
