#pragma once

#include <bit>
#include <cstdint>

namespace pl {

/// The IEEE half-precision number with these bits.
constexpr float half_to_float(std::uint16_t bits) {
  const std::uint32_t sign = (bits & 0x8000U) << 16;
  const std::uint32_t exponent = (bits >> 10) & 0x1FU;
  const std::uint32_t fraction = bits & 0x3FFU;
  if (exponent == 0) {
    const float subnormal = static_cast<float>(fraction) * 0x1p-24F;
    return sign != 0 ? -subnormal : subnormal;
  }
  const std::uint32_t rebiased = exponent == 0x1F ? 0xFF : exponent + (127 - 15);
  return std::bit_cast<float>(sign | rebiased << 23 | fraction << 13);
}

/// The bits of the nearest half-precision number. A tie goes to the even one.
constexpr std::uint16_t float_to_half(float number) {
  const auto bits = std::bit_cast<std::uint32_t>(number);
  const std::uint32_t size = bits & 0x7FFF'FFFFU;
  std::uint32_t half = 0;
  if (size >= std::bit_cast<std::uint32_t>(0x1p16F)) {
    half = size > 0x7F80'0000U ? 0x7E00 : 0x7C00;
  } else if (size < std::bit_cast<std::uint32_t>(0x1p-14F)) {
    // Floats just above 0.5 are 2^-24 apart, as subnormal halves are, so the addition does the rounding.
    half =
        std::bit_cast<std::uint32_t>(std::bit_cast<float>(size) + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
  } else {
    half = (size - ((127U - 15) << 23) + 0xFFF + (size >> 13 & 1)) >> 13;
  }
  return static_cast<std::uint16_t>((bits >> 16 & 0x8000U) | half);
}

/// The bfloat16 number with these bits.
constexpr float bfloat16_to_float(std::uint16_t bits) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16);
}

}  // namespace pl
