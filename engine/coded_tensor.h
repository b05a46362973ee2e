#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/counted_vector.h"
#include "engine/tensor.h"

// A model's weights go through several transposes and scalings between its file and a kernel. If each made a
// copy, a load would peak at many times the file's size, and 8-bit weights would take 32 bits on the way. So
// weights stay as the file stored them, and only a description changes: element i is
//
//     (code - zero point) * scale
//
// where each of the three is found by strides. A Tensor made from such a description is "deferred". It acts
// like any other, and is decoded if something reads its elements. The code that packs weights does not: it
// reads them through a CodedMatrix, a few at a time.

namespace pl {

/// How a code is stored. Of two 4-bit codes in a byte, the first has the low bits.
enum class Format { Float64, Float32, Float16, BFloat16, Int16, UInt16, Int8, UInt8, Int4, UInt4 };

constexpr Index bits_of(Format format) {
  constexpr std::array<Index, 10> kBits{64, 32, 16, 16, 16, 16, 8, 8, 4, 4};
  return kBits[static_cast<std::size_t>(format)];
}
constexpr bool is_integer(Format format) { return format >= Format::Int16; }
constexpr bool is_signed_integer(Format format) {
  return format == Format::Int16 || format == Format::Int8 || format == Format::Int4;
}
/// For an integer format: its least and greatest codes.
constexpr Index least_code(Format format) {
  return is_signed_integer(format) ? -(Index{1} << (bits_of(format) - 1)) : 0;
}
constexpr Index greatest_code(Format format) {
  return least_code(format) + (Index{1} << bits_of(format)) - 1;
}

struct CodedTensor {
  enum Part { kCode, kZeroPoint, kScale };
  /// A place in each part, in elements.
  using Offsets = std::array<Index, 3>;
  struct Axis {
    Index size;
    Offsets strides;
  };

  Format format;
  std::shared_ptr<Buffer> codes;
  /// The elements, in order, are those of a walk over these axes. They need not be the tensor's own: [2, 3]
  /// transposed and then flattened is the one axis [6] walked as {3, stride 1}, {2, stride 3}.
  std::vector<Axis> axes;
  Offsets start{};
  std::optional<Tensor> zero_points;
  std::optional<Tensor> scales;

  /// The elements of any tensor, decoded, as codes.
  static CodedTensor of_elements(const Tensor& tensor);

  // These describe a tensor of `shape` after a move. They give nothing if no strides can describe it.

  std::optional<CodedTensor> transposed(const Shape& shape, const Shape& order) const;
  std::optional<CodedTensor> sliced(const Shape& shape, Index axis, Index begin, Index end) const;

  /// The elements, for a tensor of `size`. Codes that need no decoding are shared.
  std::shared_ptr<Buffer> decode(Index size, DType dtype) const;
};

/// A deferred tensor that holds a copy of `bytes`, which are its little-endian codes in row-major order.
Tensor make_deferred(Format format, const Shape& shape, std::string_view bytes, DType dtype = DType::Float32);

// Each of these gives a deferred tensor, and copies no weights if it can be helped. Operands broadcast.

/// The bytes of `tensor`, which must be unsigned 8-bit codes as stored, read as twice as many 4-bit codes
/// along its last axis.
Tensor as_half_bytes(const Tensor& tensor);
Tensor dequantised(const Tensor& codes, const Tensor& zero_points, const Tensor& scales, DType dtype);
/// In float64.
Tensor scaled(const Tensor& tensor, const Tensor& factors);
Tensor reversed(const Tensor& tensor, Index axis);

/// Whether the tensor is deferred, with fewer than 32 bits an element.
inline bool is_narrow(const Tensor& tensor) {
  return tensor.coded() != nullptr && bits_of(tensor.coded()->format) < 32;
}

/// Reads parts of any tensor of two axes, without decoding the rest.
class CodedMatrix {
 public:
  /// Rows [row, row + rows) of columns [column, column + columns).
  struct Part {
    Index row;
    Index rows;
    Index column;
    Index columns;
  };

  explicit CodedMatrix(const Tensor& matrix);

  Format format() const { return coded_.format; }
  /// In each column, every run of so many rows has one zero point and one scale.
  Index block() const;
  double zero_point(Index row, Index column) const;
  double scale(Index row, Index column) const;

  /// Writes the part's elements, with rows `stride` apart.
  template <class T>
  void read(const Part& part, T* to, Index stride) const;
  /// Likewise its codes.
  void read_codes(const Part& part, float* to, Index stride) const;

 private:
  template <class T, class Value>
  void read_with(const Part& part, T* to, Index stride, const Value& value) const;

  CodedTensor coded_;
  /// An element's offsets are the sum of its row's and its column's.
  CountedVector<CodedTensor::Offsets> rows_;
  CountedVector<CodedTensor::Offsets> columns_;
};

}  // namespace pl
