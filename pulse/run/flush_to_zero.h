#pragma once

#include <cstdint>

namespace pl {

/// While it lives, the calling thread treats denormals as zero. A decaying signal would otherwise make
/// each operation many times slower.
class FlushToZero {
 public:
  FlushToZero() noexcept : saved_(read()) { write(saved_ | kBits); }
  ~FlushToZero() { write(saved_); }
  FlushToZero(const FlushToZero&) = delete;
  FlushToZero& operator=(const FlushToZero&) = delete;

 private:
#if defined(__x86_64__)
  static constexpr std::uint64_t kBits = 0x8040;  // MXCSR: flush to zero, denormals are zero
  static std::uint64_t read() { return __builtin_ia32_stmxcsr(); }
  static void write(std::uint64_t bits) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(bits)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t kBits = 1 << 24;  // FPCR: flush to zero
  static std::uint64_t read() {
    std::uint64_t bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void write(std::uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#else
  static constexpr std::uint64_t kBits = 0;
  static std::uint64_t read() { return 0; }
  static void write(std::uint64_t /*bits*/) {}
#endif

  std::uint64_t saved_;
};

}  // namespace pl
