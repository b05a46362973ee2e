// A kernel that reads beside its operands and multiplies by zero, or that takes a maximum the wrong way
// round, is right on every finite signal. A NaN or an infinity shows it.

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "ops/kernels/targets.h"
#include "pulse/plan/pulsify.h"
#include "pulse/run/clips.h"
#include "support/signals.h"

namespace pl::test {
namespace {

std::string nested_noise(Random& random, std::span<const Index> shape) {
  if (shape.empty()) return fmt::format("{}", 1.5 + random.number());
  std::vector<std::string> items(shape[0]);
  for (std::string& item : items) item = nested_noise(random, shape.subspan(1));
  return fmt::format("[{}]", fmt::join(items, ","));
}

/// Whether each element is NaN, an infinity of some sign, or finite.
std::string kinds_of(const Tensor& signal) {
  std::string kinds;
  for (const double x : signal.to_vector())
    kinds += std::isnan(x) ? 'n' : std::isfinite(x) ? '.' : x > 0 ? '+' : '-';
  return kinds;
}

TEST_CASE(
    "a NaN or an infinity reaches just the elements that it does on the whole clip, on every SIMD target") {
  Random random(5);
  for (const Index channels : {1, 3, 8, 19}) {
    const auto conv = [&](Index outputs, Index groups, std::string_view after = "") {
      return fmt::format(R"({{"op": "conv", "weights": {}, "groups": {}, "padding": [2, 0]}}{})",
                         nested_noise(random, Shape{outputs, channels / groups, 3}), groups, after);
    };
    const std::string cases[] = {conv(1, 1),
                                 conv(3, 1),
                                 conv(8, 1, R"(, {"op": "relu"})"),
                                 conv(21, 1, R"(, {"op": "leaky_relu"})"),
                                 conv(channels, channels, R"(, {"op": "sigmoid"})"),
                                 R"({"op": "max_pool", "size": 3, "stride": 1})",
                                 R"({"op": "average_pool", "size": 3})",
                                 R"({"op": "global_max_pool"})"};
    Tensor x = random.tensor({30, channels}, DType::Float32);
    x.set(5 * channels, NAN);
    x.set(14 * channels - 1, INFINITY);
    x.set(22 * channels, -INFINITY);
    for (const std::string& nodes : cases) {
      CAPTURE(channels);
      CAPTURE(&nodes - cases);
      const Graph graph = graph_of(
          fmt::format(R"({{"inputs": {{"x": {{"channels": {}}}}}, "nodes": [{}]}})", channels, nodes));
      const std::string wanted = kinds_of(whole_clip(graph, {x})[0]);
      CHECK(wanted.find('n') != std::string::npos);
      for_each_simd_target([&] {
        CAPTURE(simd_target());
        for (const Frames pulse : {1, 16}) {
          QueuedStream stream(
              pulsify(plan_pipeline(graph, pulse).optimised, pulse, NonFinite::PassesThrough));
          CHECK(kinds_of(stream_clips(stream, {&x, 1})[0]) == wanted);
        }
      });
    }
  }
}

}  // namespace
}  // namespace pl::test
