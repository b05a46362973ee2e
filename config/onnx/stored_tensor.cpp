#include "config/onnx/stored_tensor.h"

#include <fmt/format.h>

#include <utility>

#include "config/tensors/element_type.h"
#include "engine/error.h"

namespace pl::onnx {
namespace {

/// How an element is decoded. For one of under 8 bits, that is once it has a byte to itself.
ElementType decoded_as(DataType type) {
  using enum DataType;
  using Kind = ElementType::Kind;
  const Index bytes = std::max<Index>(bits_of(type) / 8, 1);
  switch (type) {
    case Float16:
    case Float:
    case Double: return {Kind::Float, bytes};
    case BFloat16: return {Kind::BrainFloat, bytes};
    case Int2:
    case Int4:
    case Int8:
    case Int16:
    case Int32:
    case Int64: return {Kind::Signed, bytes};
    case Bool:
    case UInt2:
    case UInt4:
    case UInt8:
    case UInt16:
    case UInt32:
    case UInt64: return {Kind::Unsigned, bytes};
    default:
      throw Error(fmt::format("ONNX's element type {} is not supported", static_cast<Index>(type)),
                  "export the model with floats of 16 bits or more, integers and booleans");
  }
}

Tensor unpack_integers(std::string_view bytes, const Shape& shape, Index bits, bool is_signed) {
  Tensor numbers(shape, DType::Float32);
  const int range = 1 << bits;
  for (Index i = 0; i < numbers.size(); ++i) {
    const int code = static_cast<unsigned char>(bytes[i * bits / 8]) >> (i * bits % 8) & (range - 1);
    numbers.set(i, is_signed && code >= range / 2 ? code - range : code);
  }
  return numbers;
}

}  // namespace

Index bits_of(DataType type) {
  using enum DataType;
  switch (type) {
    case UInt2:
    case Int2: return 2;
    case UInt4:
    case Int4:
    case Float4E2M1: return 4;
    case Bool:
    case UInt8:
    case Int8:
    case Float8E4M3Fn:
    case Float8E4M3FnUz:
    case Float8E5M2:
    case Float8E5M2FnUz:
    case Float8E8M0: return 8;
    case UInt16:
    case Int16:
    case Float16:
    case BFloat16: return 16;
    case UInt32:
    case Int32:
    case Float: return 32;
    case UInt64:
    case Int64:
    case Double: return 64;
    default: return 0;
  }
}

std::optional<Format> format_of(DataType type) {
  switch (type) {
    case DataType::Float: return Format::Float32;
    case DataType::Float16: return Format::Float16;
    case DataType::BFloat16: return Format::BFloat16;
    case DataType::Int16: return Format::Int16;
    case DataType::UInt16: return Format::UInt16;
    case DataType::Int8: return Format::Int8;
    case DataType::UInt8: return Format::UInt8;
    case DataType::Int4: return Format::Int4;
    case DataType::UInt4: return Format::UInt4;
    default: return std::nullopt;
  }
}

Element element_of(Index onnx_type) {
  const auto type = static_cast<DataType>(onnx_type);
  if (type == DataType::Bool) return Element::Bool;
  if (type == DataType::Double) return Element::Double;
  return decoded_as(type).is_integer() ? Element::Integer : Element::Float;
}

StoredTensor::StoredTensor(DataType type, Shape shape, std::string_view bytes)
    : contents_(std::make_shared<Contents>(Contents{type, std::move(shape), bytes})) {
  const Index bits = bits_of(type);
  if (bits == 0) return;
  // A tensor whose bytes are all there is held to the limit only if it is decoded.
  if (std::ssize(bytes) < Index{1} << 20) check_tensor_size(contents_->shape, std::max<Index>(bits / 8, 1));
  const Shape packed{ceil_div(checked_product(element_count(contents_->shape), bits), 8)};
  check_stored_size({.bytes = std::max<Index>(bits / 8, 1)}, bits < 8 ? packed : contents_->shape,
                    std::ssize(bytes));
}

StoredTensor::StoredTensor(DataType type, Shape shape, CountedVector<char> bytes)
    : StoredTensor(type, std::move(shape), std::string_view(bytes.data(), bytes.size())) {
  contents_->own_bytes = std::move(bytes);  // A vector's elements stay where they are when it moves.
}

bool StoredTensor::holds_floats() const {
  using enum DataType;
  return type() == Float || type() == Double || type() == Float16 || type() == BFloat16;
}

const Literal& StoredTensor::literal() const {
  std::optional<Literal>& literal = contents_->literal;
  if (literal) return *literal;
  const ElementType stored = decoded_as(type());
  const Index bits = bits_of(type());
  const bool is_large_matrix = shape().size() >= 2 && bytes().size() >= 4096;
  if (const auto format = format_of(type()); format && !bytes().empty() && (bits < 32 || is_large_matrix))
    return literal.emplace(
        Literal{make_deferred(*format, shape(), bytes()), element_of(static_cast<Index>(type()))});
  check_tensor_size(shape(), size_of(stored.precision()));
  return literal.emplace(
      Literal{bits < 8 ? unpack_integers(bytes(), shape(), bits, stored.kind == ElementType::Kind::Signed)
                       : decode_tensor(stored, shape(), bytes()),
              element_of(static_cast<Index>(type()))});
}

void StoredTensor::replace(const Tensor& numbers) {
  const Element element = element_of(static_cast<Index>(type()));
  *this =
      StoredTensor(numbers.dtype() == DType::Float32 ? DataType::Float : DataType::Double, numbers.shape(),
                   std::string_view(reinterpret_cast<const char*>(numbers.bytes()),
                                    numbers.size() * size_of(numbers.dtype())));
  contents_->literal = Literal{numbers, element};
}

}  // namespace pl::onnx
