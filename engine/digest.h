#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace pl {

static_assert(std::endian::native == std::endian::little, "digests and saved state are little-endian");

/// A 64-bit hash that notices accidents, though not forgery. Saved state holds its values, so it can never
/// change.
class Digest {
 public:
  /// Each step is a bijection, so a change to any one word always shows.
  void add_word(std::uint64_t word) {
    value_ = (value_ ^ word) * 0x9E37'79B9'7F4A'7C15;
    value_ ^= value_ >> 29;
  }
  /// Adding zero turns -0 into 0.
  void add_number(double number) { add_word(std::bit_cast<std::uint64_t>(number + 0.0)); }
  void add_bytes(std::string_view bytes) {
    add_word(bytes.size());
    for (std::size_t at = 0; at < bytes.size(); at += 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, bytes.data() + at, std::min<std::size_t>(8, bytes.size() - at));
      add_word(word);
    }
  }
  std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_ = 1;
};

}  // namespace pl
