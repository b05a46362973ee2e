#include "ops/math/random.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops/spec/frame_op.h"

namespace pl {
namespace {

/// Output `n` of the SplitMix64 generator that starts from `seed`.
std::uint64_t split_mix(std::uint64_t seed, std::uint64_t n) {
  std::uint64_t x = seed + (n + 1) * 0x9E37'79B9'7F4A'7C15;
  x = (x ^ (x >> 30)) * 0xBF58'476D'1CE4'E5B9;
  x = (x ^ (x >> 27)) * 0x94D0'49BB'1331'11EB;
  return x ^ (x >> 31);
}

class RandomDraw final : public FrameOp<RandomDraw> {
 public:
  RandomDraw(RandomParams params, FrameType type)
      : params_(params), type_(std::move(type)), size_(type_.size()) {}

  std::string_view name() const override { return "random"; }
  FrameType infer(std::span<const FrameType> /*inputs*/) const override { return type_; }

  template <class T>
  void apply(const Operands& inputs, T* output, std::byte* /*work*/) const noexcept {
    const std::uint64_t seed = split_mix(params_.key, std::llround(*inputs.get<double>(0)));
    // In (0, 1), so that it has a logarithm.
    const auto uniform = [seed](Index n) {
      return (static_cast<double>(split_mix(seed, n) >> 12) + 0.5) * 0x1p-52;
    };
    const double a = params_.a;
    const double b = params_.b;
    if (params_.distribution == RandomParams::Distribution::Uniform) {
      // Rounding must not reach b: exporters make random integers by truncating.
      const T most = std::nextafter(static_cast<T>(std::max(a, b)), static_cast<T>(std::min(a, b)));
      for (Index i = 0; i < size_; ++i) output[i] = std::min(static_cast<T>(a + (b - a) * uniform(i)), most);
      return;
    }
    // The Box-Muller transform gives two at a time.
    for (Index i = 0; i < size_; i += 2) {
      const double radius = b * std::sqrt(-2 * std::log(uniform(i)));
      const double angle = 2 * std::numbers::pi * uniform(i + 1);
      output[i] = static_cast<T>(a + radius * std::cos(angle));
      if (i + 1 < size_) output[i + 1] = static_cast<T>(a + radius * std::sin(angle));
    }
  }

 private:
  RandomParams params_;
  FrameType type_;
  Index size_;
};

}  // namespace

OpPtr make_random(RandomParams params, FrameType type) {
  return std::make_shared<RandomDraw>(params, std::move(type));
}

}  // namespace pl
