#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cmath>

#include "ops/kernels/targets.h"
#include "support/signals.h"

namespace pl::test {
namespace {

std::string canceller(Index references, Index outputs, std::string_view attributes,
                      DType dtype = DType::Float32) {
  return fmt::format(R"({{"dtype": "{}", "inputs": {{"far": {{"channels": {}}}, "near": {{"channels": {}}}}},
                          "nodes": [{{"op": "adaptive_fir", {}}}]}})",
                     to_string(dtype), references, outputs, attributes);
}

TEST_CASE("an adaptive filter keeps the promises, on every SIMD target") {
  struct Case {
    Index references;
    Index outputs;
    Frames size;
    Frames pulse;
  };
  const Case cases[] = {{1, 1, 1, 7}, {1, 1, 70, 64}, {3, 2, 13, 1}, {2, 3, 64, 200}};
  Random random(3);
  for (const Case& c : cases) {
    for (const DType dtype : {DType::Float32, DType::Float64}) {
      CAPTURE(c.size);
      const Graph graph =
          graph_of(canceller(c.references, c.outputs, fmt::format(R"("size": {})", c.size), dtype));
      const std::vector<Tensor> inputs{random.tensor({300, c.references}), random.tensor({290, c.outputs})};
      for_each_simd_target([&] { check_promises(graph, inputs, c.pulse); });
    }
  }
}

TEST_CASE("an adaptive filter recovers from numbers that overflow") {
  Random random(4);
  Tensor far = random.tensor({2000, 1});
  Tensor near = far.copy();
  near.set(100, 3e38);
  near.set(101, -3e38);
  far.set(102, 3e38);
  const Tensor error =
      streamed(plan_pipeline(graph_of(canceller(1, 1, R"("size": 4)")), 64), {far, near}).front();
  for (Index i = 0; i < error.size(); ++i) REQUIRE(!std::isnan(error.at(i)));
  CHECK(std::abs(error.at(1999)) < 1e-5);
}

TEST_CASE("an adaptive filter refuses a step with which it would not settle") {
  CHECK(refusal_of(canceller(1, 1, R"("size": 4, "step": 2)")).find("above 0 and below 2") !=
        std::string::npos);
  CHECK(refusal_of(canceller(1, 1, R"("size": 2000000000)")).find("--limit stream_memory=N") !=
        std::string::npos);
}

}  // namespace
}  // namespace pl::test
