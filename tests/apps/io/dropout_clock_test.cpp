#include "apps/io/card/dropout_clock.h"

#include <doctest/doctest.h>

#include <vector>

namespace pl::test {
namespace {

/// With room to fall three blocks behind. The `gaps` between callbacks are in blocks.
int dropouts_in(const std::vector<double>& gaps, int repeats) {
  const DropoutClock::Seconds block(0.005);
  DropoutClock clock(block, 3 * block);
  int dropouts = 0;
  for (int i = 0; i < repeats; ++i) {
    for (const double gap : gaps) dropouts += static_cast<int>(clock.has_dropped(gap * block));
  }
  return dropouts;
}

TEST_CASE("dropouts: none from a slow crystal, or from lateness that the queues absorb") {
  CHECK(dropouts_in({1.001}, 1'000'000) == 0);
  CHECK(dropouts_in({3.9, 0.04, 0.03, 0.03}, 1000) == 0);
}

TEST_CASE("dropouts: one for each stall, however fast the blocks came before it") {
  CHECK(dropouts_in({0.1, 0.1, 0.1, 0.1, 4.5, 1}, 10) == 10);
  CHECK(dropouts_in({200, 1, 1}, 1) == 1);
}

TEST_CASE("dropouts: a callback that is always somewhat too slow has them too") {
  CHECK(dropouts_in({1.5}, 70) == 10);
}

}  // namespace
}  // namespace pl::test
