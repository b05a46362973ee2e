#include "pulse/time/ratio.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <utility>

#include "engine/error.h"

namespace pl {
namespace {

// With terms this small, a remainder times either term fits in 64 bits.
constexpr std::int64_t kLargestTerm = std::int64_t{1} << 30;

Error too_fine(std::string_view ratio) {
  return {fmt::format("two rates are in the ratio {}, whose terms are too large to count frames by", ratio),
          "use smaller strides, or rates with a larger common divisor"};
}

}  // namespace

Ratio Ratio::of(std::int64_t up, std::int64_t down) {
  const std::int64_t common = std::gcd(up, down);
  const Ratio ratio{up / common, down / common};
  if (std::abs(ratio.up) > kLargestTerm || ratio.down > kLargestTerm) throw too_fine(to_string(ratio));
  return ratio;
}

Ratio Ratio::nearest(double value) {
  // The convergents of the continued fraction.
  Ratio before{0, 1};
  Ratio best{1, 0};
  for (double rest = value; std::abs(rest) <= kLargestTerm;) {
    const double whole = std::floor(rest);
    const auto term = static_cast<std::int64_t>(whole);
    before = std::exchange(best, of(term * best.up + before.up, term * best.down + before.down));
    if (std::abs(best.value() - value) <= 1e-12 * std::abs(value)) return best;
    rest = 1 / (rest - whole);
  }
  throw too_fine(fmt::to_string(value));
}

Ratio Ratio::operator*(Ratio other) const { return of(up * other.up, down * other.down); }

std::string to_string(Ratio ratio) {
  return ratio.down == 1 ? fmt::to_string(ratio.up) : fmt::format("{}/{}", ratio.up, ratio.down);
}

}  // namespace pl
