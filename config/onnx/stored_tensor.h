#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "config/lowering/literal.h"
#include "engine/coded_tensor.h"
#include "engine/counted_vector.h"

namespace pl::onnx {

// The importer is written in the terms of the lowering: values, time axes and their ops.
using namespace lowering;

/// ONNX's element types, by their numbers in a file.
enum class DataType : Index {
  Float = 1,
  UInt8,
  Int8,
  UInt16,
  Int16,
  Int32,
  Int64,
  String,
  Bool,
  Float16,
  Double,
  UInt32,
  UInt64,
  Complex64,
  Complex128,
  BFloat16,
  Float8E4M3Fn,
  Float8E4M3FnUz,
  Float8E5M2,
  Float8E5M2FnUz,
  UInt4,
  Int4,
  Float4E2M1,
  Float8E8M0,
  UInt2,
  Int2,
};

/// The width of an element. Zero for strings, complex numbers and types that are not known.
Index bits_of(DataType type);

/// Nothing for a type that a deferred tensor cannot hold.
std::optional<Format> format_of(DataType type);

/// The Element of one of ONNX's numbered types. Throws for strings, complex numbers and floats of under 16
/// bits.
Element element_of(Index onnx_type);

/// A tensor as its model stores it. It is not copied until `literal` is called, so weights that no output
/// needs cost nothing.
class StoredTensor {
 public:
  /// `bytes` lie in a file, which must outlive this. Throws unless they are just what the shape needs.
  StoredTensor(DataType type, Shape shape, std::string_view bytes);
  /// For a tensor that the file lists number by number.
  StoredTensor(DataType type, Shape shape, CountedVector<char> bytes);

  DataType type() const { return contents_->type; }
  const Shape& shape() const { return contents_->shape; }
  /// Row-major, little-endian and at any alignment. Elements of under 8 bits fill each byte from its low end.
  std::string_view bytes() const { return contents_->bytes; }
  bool holds_floats() const;

  /// The numbers in float32 or float64, made once for all copies. Narrow types and large matrices are
  /// deferred, so they are not widened on their way to a kernel. Throws if the type is not supported.
  const Literal& literal() const;
  /// Gives this copy other numbers, and their type.
  void replace(const Tensor& numbers);

 private:
  struct Contents {
    DataType type;
    Shape shape;
    std::string_view bytes;
    CountedVector<char> own_bytes;
    std::optional<Literal> literal;
  };

  std::shared_ptr<Contents> contents_;
};

}  // namespace pl::onnx
