// The ops that indexing along time is lowered to. test_random_indexing.py holds the values against
// onnxruntime.

#include <doctest/doctest.h>

#include "config/lowering/positions/evaluation.h"
#include "ops/math/arithmetic.h"
#include "ops/time/counter.h"
#include "ops/time/gather.h"
#include "ops/time/overlap_add.h"
#include "support/signals.h"

namespace pl::test {
namespace {

/// Checks the graph that `build` makes from an input of 6 channels.
template <class Build>
void check_indexing(const Build& build) {
  Random random(1);
  Graph graph;
  graph.add_output("y", build(graph, graph.add_input("x", {{6}, DType::Float32})));
  for (const Frames pulse : {1, 3, 19}) {
    for (const Frames length : {0, 1, 2, 6, 83}) {
      CAPTURE(pulse);
      CAPTURE(length);
      check_promises(graph, {random.tensor({length, 6})}, pulse);
    }
  }
}

NodeId scaled_by_frame(Graph& graph, NodeId x, OpPtr of_frame) {
  const NodeId counter = graph.add("counter", make_counter({}, Length::variable()), {x});
  return graph.add("scaled", make_arithmetic(Binary::Mul),
                   {x, graph.add("scale", std::move(of_frame), {counter})});
}

TEST_CASE("a plain overlap-add keeps the promises") {
  check_indexing([](Graph& graph, NodeId x) { return graph.add("sum", make_overlap_sum(6, 4), {x}); });
}

TEST_CASE("a gather by a table of taps keeps the promises") {
  const GatherParams params{.window = {.taps = 3, .stride = 2, .upsample = 3},
                            .picks = 2,
                            .rows = {.start = 1, .period = 3},
                            .taps = {0, 0, 0, 1, 2, 1, 1, 2},
                            .length = (Length::variable() * 1.5).floor() - 3};
  check_indexing([&](Graph& graph, NodeId x) { return graph.add("picks", make_gather(params), {x}); });
}

TEST_CASE("a table that repeats keeps the promises") {
  const Tensor table = Random(2).tensor({7, 1}, DType::Float32);
  check_indexing([&](Graph& graph, NodeId x) {
    return scaled_by_frame(graph, x, make_cycle(table, {2, 5}));
  });
}

TEST_CASE("a fade at the end of the clip keeps the promises") {
  using lowering::Formula;
  const Length length = Length::variable();
  const Formula fade = apply(Binary::Min, Formula(length) - Formula::frame(0, length), 4) * 0.25;
  check_indexing([&](Graph& graph, NodeId x) {
    return scaled_by_frame(
        graph, x, make_settling_positions(lowering::compile({fade}), {{1}, DType::Float32}, {{}, length, 3}));
  });
}

}  // namespace
}  // namespace pl::test
