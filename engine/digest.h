#pragma once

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
    const auto add_front = [&](std::size_t size) {
      std::uint64_t word = 0;
      std::memcpy(&word, bytes.data(), size);
      bytes.remove_prefix(size);
      add_word(word);
    };
    while (bytes.size() >= 8) add_front(8);
    if (!bytes.empty()) add_front(bytes.size());
  }
  std::uint64_t value() const { return value_; }
  /// As many of its bits as a float64 holds.
  double as_number() const { return static_cast<double>(value_ >> 12); }

 private:
  std::uint64_t value_ = 1;
};

}  // namespace pl
