#include "fuzz/mutate.h"

#include <cmath>

#include "engine/shape.h"

namespace pl::fuzz {

using Random = std::minstd_rand;

Index awkward_integer(Random& random) {
  constexpr int kPowers[] = {4, 8, 12, 16, 24, 30, 31, 32, 47, 48, 53, 62, 63};
  if (random() % 3 != 0) return static_cast<Index>(random() % 12) - 3;
  const std::uint64_t size = (std::uint64_t{1} << kPowers[random() % std::size(kPowers)]) - random() % 2;
  return static_cast<Index>(random() % 4 == 0 ? -size : size);
}

float awkward_float(Random& random) {
  constexpr float kValues[] = {0.5F, 1.5F, 0.999F, 1e-7F, 1e-38F, 3e38F, -3e38F, INFINITY, NAN};
  return random() % 2 == 0 ? kValues[random() % std::size(kValues)]
                           : static_cast<float>(awkward_integer(random));
}

void mutate_number(std::string& text, Random& random) {
  constexpr std::string_view kDigits = "0123456789.-";
  constexpr const char* kFractions[] = {"0.5", "0.999999", "1e-9", "1e-300", "1e18", "1e300", "-1e300"};
  const std::size_t digit = text.find_first_of(kDigits.substr(0, 10), random() % (text.size() + 1));
  if (digit == std::string::npos) return;
  const std::size_t begin = text.find_last_not_of(kDigits, digit) + 1;
  text.replace(begin, text.find_first_not_of(kDigits, digit) - begin,
               random() % 5 == 0 ? kFractions[random() % std::size(kFractions)]
                                 : std::to_string(awkward_integer(random)));
}

}  // namespace pl::fuzz
