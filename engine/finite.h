#pragma once

#include <cstdint>
#include <cstring>

#include "engine/shape.h"

namespace pl {

/// Whether no number is NaN or infinite. Those have an exponent of all ones, so only for them does adding one
/// to the exponent carry into the sign bit. That tests two floats in one integer, with no branch, and is
/// cheap enough to run on a recurrent layer's state after every frame.
template <class T>
bool all_finite(const T* numbers, Index count) noexcept {
  constexpr bool kIsFloat = sizeof(T) == 4;
  constexpr std::uint64_t kExponents = kIsFloat ? 0x7f80'0000'7f80'0000 : 0x7ff0'0000'0000'0000;
  constexpr std::uint64_t kOnes = kExponents & ~(kExponents << 1);
  constexpr Index kInAWord = kIsFloat ? 2 : 1;
  std::uint64_t carries = 0;
  const auto take = [&](const T* from, std::size_t bytes) {
    std::uint64_t word = 0;
    std::memcpy(&word, from, bytes);
    carries |= (word & kExponents) + kOnes;
  };
  // Every input and output of a stream passes through here, so whole cache lines go in the 16-byte vectors
  // that every CPU has.
  using Words [[gnu::vector_size(16)]] = std::uint64_t;
  constexpr Index kInAVector = 2 * kInAWord;
  const auto carries_of = [](const T* from) {
    Words words;
    std::memcpy(&words, from, sizeof words);
    return (words & kExponents) + kOnes;
  };
  Index i = 0;
  Words wide{};
  for (; i + 4 * kInAVector <= count; i += 4 * kInAVector) {
    wide |= carries_of(numbers + i) | carries_of(numbers + i + kInAVector) |
            carries_of(numbers + i + 2 * kInAVector) | carries_of(numbers + i + 3 * kInAVector);
  }
  carries = wide[0] | wide[1];
  for (; i + kInAWord <= count; i += kInAWord) take(numbers + i, sizeof carries);
  if (count % kInAWord != 0) take(numbers + count - 1, sizeof(T));
  return (carries & ~kExponents) == 0;
}

}  // namespace pl
