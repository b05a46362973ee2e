#pragma once

#include <bit>
#include <cstddef>

#include "engine/tensor.h"

namespace pl {

/// How a file stores one number.
struct ElementType {
  enum class Kind { Float, BrainFloat, Signed, Unsigned };

  Kind kind = Kind::Float;
  /// 2, 4 or 8, and for an integer also 1 or 3. A boolean is one unsigned byte.
  Index bytes = 4;
  std::endian order = std::endian::little;

  static constexpr ElementType of(DType dtype) { return {Kind::Float, size_of(dtype), std::endian::native}; }

  constexpr bool is_integer() const { return kind == Kind::Signed || kind == Kind::Unsigned; }
  /// Float32 if that holds every such number exactly.
  constexpr DType precision() const {
    return bytes <= (is_integer() ? 3 : 4) ? DType::Float32 : DType::Float64;
  }
  bool operator==(const ElementType&) const = default;
};

/// Converts `count` stored numbers, at any alignment, to an array of `dtype`.
void decode_elements(ElementType type, const void* stored, Index count, DType dtype, void* target);

/// The tensor that `stored` holds in row-major order. Throws unless it has just the bytes that `shape` needs.
Tensor decode_tensor(ElementType type, const Shape& shape, std::string_view stored);

/// Throws an Error unless `found` bytes are just what an array of this type and shape needs.
void check_stored_size(ElementType type, const Shape& shape, Index found);

}  // namespace pl
