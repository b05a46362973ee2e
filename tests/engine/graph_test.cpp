#include <doctest/doctest.h>

#include "engine/evaluate.h"
#include "engine/rewrite.h"
#include "ops/math/arithmetic.h"
#include "support/signals.h"

namespace pl::test {
namespace {

TEST_CASE("each clip of a batch gets the result that it gets alone") {
  for (const char* dtype : {"float32", "float64"}) {
    const Graph graph =
        graph_of(R"({"dtype": ")" + std::string(dtype) + R"(", "inputs": {"x": {"shape": [4, 1]}}, "nodes": [
      {"op": "pad", "padding": [2, 1], "mode": "reflect"},
      {"name": "wide", "op": "conv", "weights": [[[[1, 2], [3, -4]]]], "bias": 0.5, "padding": "same_upper"},
      {"op": "conv_transpose", "weights": [[[[1], [2], [-1]]]], "stride": [2, 1]},
      {"op": "average_pool", "size": [2, 1]},
      {"name": "sum", "op": "add", "inputs": ["wide", "average_pool#4"]},
      {"name": "most", "op": "global_max_pool"}], "outputs": ["sum", "most"]})");
    const Tensor clips = Random(1).tensor({3, 11, 4, 1});
    const std::vector<Tensor> together = evaluate(graph, {&clips, 1});
    for (Index clip = 0; clip < 3; ++clip) {
      const Tensor one = clips.sliced(0, clip, clip + 1);
      const std::vector<Tensor> alone = evaluate(graph, {&one, 1});
      for (const int output : {0, 1})
        CHECK(same_bits(together[output].sliced(0, clip, clip + 1), alone[output]));
    }
  }
}

TEST_CASE("constants fold, and what no output needs is pruned") {
  Graph graph;
  const NodeId x = graph.add_input("x", {{1}, DType::Float64});
  const NodeId two = graph.add_constant("two", Tensor::filled({1}, 2));
  const NodeId four = graph.add("four", make_arithmetic(Binary::Mul), {two, two});
  graph.add("unused", make_arithmetic(Binary::Sub), {x, two});
  graph.add_output("y", graph.add("y", make_arithmetic(Binary::Add), {x, four}));
  const Graph folded = fold_constants(graph);
  REQUIRE(folded.size() == 3);
  CHECK(folded[1].constant->at(0) == 4);
}

TEST_CASE("a near name is suggested") {
  const std::vector<std::string> known{"stride", "dilation"};
  CHECK(suggest("dilations", known).starts_with("did you mean 'dilation'?"));
  CHECK(suggest("xyzzy", known) == "choose from 'stride', 'dilation'");
}

}  // namespace
}  // namespace pl::test
