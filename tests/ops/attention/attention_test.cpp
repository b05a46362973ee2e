// tests/config/attention holds the values against onnxruntime.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "ops/kernels/targets.h"
#include "support/signals.h"

namespace pl::test {
namespace {

/// Two layers, of which the second takes its keys and values from the first.
Graph two_attention_layers(std::string_view attributes, Index channels, std::string_view dtype) {
  return graph_of(fmt::format(R"({{"dtype": "{0}", "inputs": {{"x": {{"channels": {1}}}}}, "nodes": [
      {{"name": "a", "op": "attention", "inputs": ["x", "x", "x"], {2}}},
      {{"op": "attention", "inputs": ["x", "a", "a"], {2}}}]}})",
                              dtype, channels, attributes));
}

TEST_CASE("attention keeps the promises, at any pulse and on clips of any length") {
  const std::string_view cases[] = {
      R"("before": 0)",
      R"("before": 20, "heads": 2)",
      R"("before": 2, "after": 1, "cap": 1, "bias": [1, -1, 0, 2])",
      R"("before": 8, "chunk": 4, "heads": 3)",
      R"("before": 1, "after": 7, "chunk": 5)",
  };
  Random random(1);
  for (const std::string_view attributes : cases) {
    for (const std::string_view dtype : {"float32", "float64"}) {
      const Graph graph = two_attention_layers(attributes, 6, dtype);
      for (const Frames pulse : {1, 3, 19}) {
        for (const Frames length : {0, 1, 6, 83}) {
          CAPTURE(attributes);
          CAPTURE(pulse);
          CAPTURE(length);
          check_promises(graph, {random.tensor({length, 6})}, pulse);
        }
      }
    }
  }
}

TEST_CASE("attention's kernel is right for heads of any size, on every instruction set") {
  Random random(2);
  for (const Index depth : {1, 16, 64, 119}) {
    CAPTURE(depth);
    const Graph graph = two_attention_layers(R"("before": 18, "heads": 2)", 2 * depth, "float32");
    for_each_simd_target([&] { check_promises(graph, {random.tensor({40, 2 * depth})}, 11); });
  }
}

TEST_CASE("attention whose heads do not fit says what to change") {
  const auto refusal = [](std::string_view attributes) {
    return refusal_of(fmt::format(
        R"({{"inputs": {{"x": {{"channels": 6}}}}, "nodes": [{{"op": "attention", "inputs": ["x", "x", "x"], "before": 2, {}}}]}})",
        attributes));
  };
  CHECK(refusal(R"("heads": 4)").find("4 heads cannot share") != std::string::npos);
  CHECK(refusal(R"("heads": 3, "key_heads": 2)").find("does not divide") != std::string::npos);
  CHECK(refusal(R"("heads": 2, "key_heads": 1)").find("its key has 6") != std::string::npos);
  CHECK(refusal(R"("bias": [1, 2])").find("from -2 to 0") != std::string::npos);
}

}  // namespace
}  // namespace pl::test
