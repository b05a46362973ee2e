#include "config/tensors/element_type.h"

#include <fmt/format.h>

#include <cstring>

#include "engine/error.h"
#include "engine/half.h"

namespace pl {
namespace {

using Kind = ElementType::Kind;

template <Index kBytes>
std::uint64_t load_bits(const unsigned char* stored, std::endian order) {
  std::uint64_t bits = 0;
  for (Index i = 0; i < kBytes; ++i)
    bits = bits << 8 | stored[order == std::endian::big ? i : kBytes - 1 - i];
  return bits;
}

template <Index kBytes>
double value_of(Kind kind, std::uint64_t bits) {
  constexpr Index kSpareBits = 64 - 8 * kBytes;
  switch (kind) {
    case Kind::Unsigned: return static_cast<double>(bits);
    case Kind::Signed:
      return static_cast<double>(static_cast<std::int64_t>(bits << kSpareBits) >> kSpareBits);
    case Kind::BrainFloat: return bfloat16_to_float(static_cast<std::uint16_t>(bits));
    case Kind::Float: break;
  }
  if (kBytes == 2) return half_to_float(static_cast<std::uint16_t>(bits));
  if (kBytes == 4) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  return std::bit_cast<double>(bits);
}

template <Index kBytes, class T>
void decode(ElementType type, const unsigned char* stored, Index count, T* target) {
  for (Index i = 0; i < count; ++i) {
    target[i] =
        static_cast<T>(value_of<kBytes>(type.kind, load_bits<kBytes>(stored + i * kBytes, type.order)));
  }
}

}  // namespace

void decode_elements(ElementType type, const void* stored, Index count, DType dtype, void* target) {
  if (count == 0) return;
  if (type == ElementType::of(dtype)) return void(std::memcpy(target, stored, count * type.bytes));
  with_type(dtype, [&]<class T>(T) {
    const auto* bytes = static_cast<const unsigned char*>(stored);
    T* numbers = static_cast<T*>(target);
    switch (type.bytes) {
      case 1: return decode<1>(type, bytes, count, numbers);
      case 2: return decode<2>(type, bytes, count, numbers);
      case 3: return decode<3>(type, bytes, count, numbers);
      case 4: return decode<4>(type, bytes, count, numbers);
      default: return decode<8>(type, bytes, count, numbers);
    }
  });
}

Tensor decode_tensor(ElementType type, const Shape& shape, std::string_view stored) {
  check_stored_size(type, shape, std::ssize(stored));
  Tensor tensor(shape, type.precision());
  decode_elements(type, stored.data(), tensor.size(), tensor.dtype(), tensor.bytes());
  return tensor;
}

void check_stored_size(ElementType type, const Shape& shape, Index found) {
  const Index needed = checked_product(element_count(shape), type.bytes);
  if (found == needed) return;
  throw Error(fmt::format("the data is {}: the shape {} needs {} bytes, and there are {}",
                          found < needed ? "truncated" : "longer than its header says", to_string(shape),
                          needed, found),
              "save or copy the file again");
}

}  // namespace pl
