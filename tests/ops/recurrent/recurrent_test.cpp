#include "ops/recurrent/recurrent.h"

#include <doctest/doctest.h>

#include "ops/conv/conv.h"
#include "ops/kernels/targets.h"
#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"
#include "ops/math/matmul.h"
#include "ops/math/prefix_sum.h"
#include "ops/recurrent/feedback.h"
#include "ops/shape/indexing.h"
#include "ops/shape/rearrange.h"
#include "ops/time/framing.h"
#include "support/signals.h"

namespace pl::test {
namespace {

using Cell = RecurrentParams::Cell;

TEST_CASE("recurrent layers keep the promises, along time and across a frame") {
  for_each_simd_target([] {
    CAPTURE(simd_target());
    for (unsigned seed = 0; seed < 60; ++seed) {
      CAPTURE(seed);
      Random random(seed);
      const DType dtype = random.one_in(4) ? DType::Float64 : DType::Float32;
      const Cell cell = random.pick<Cell>({Cell::Rnn, Cell::Gru, Cell::Gru, Cell::Lstm, Cell::Lstm});
      const Index size = random.pick<Index>({1, 3, 4, 8, 19, 40});
      const Index width = size * (cell == Cell::Lstm ? 4 : cell == Cell::Gru ? 3 : 1);
      const bool along_time = random.one_in(2);
      const Shape frame{along_time ? 1 : 5, random.between(1, 7), width};
      Graph graph;
      std::vector<NodeId> inputs{graph.add_input("x", {frame, dtype})};
      for (int i = cell == Cell::Lstm ? 2 : 1; i > 0; --i)
        inputs.push_back(graph.add_constant("first", random.tensor({frame[1], size}, dtype)));
      const OpPtr layer = make_recurrent({.cell = cell,
                                          .weights = random.tensor({width, size}, dtype, 0.2),
                                          .bias = random.tensor({width}, dtype),
                                          .along_time = along_time,
                                          .reverse = !along_time && random.one_in(2),
                                          .linear_before_reset = !random.one_in(3),
                                          .emits_cell = cell == Cell::Lstm && random.one_in(2)});
      graph.add_output("y", graph.add("y", layer, inputs));
      check_promises(graph, {random.tensor(concatenated({25}, frame))}, random.between(1, 9));
    }
  });
}

TEST_CASE("a windowed model with attention and state keeps the promises") {
  Random random(5);
  Graph body;
  const NodeId window = body.add_input("window", {{1, 6, 4}});
  const NodeId state = body.add_input("state", {{40}});
  const NodeId keys = body.add("keys", make_transpose({1, 6, 4}, {0, 2, 1}), {window});
  const NodeId scores = body.add("scores", make_prefix_sum({1, 6, 6}, 2),
                                 {body.add("products", make_matmul(), {window, keys})});
  const NodeId best = body.add("best", make_ranking(body[scores].type, 2, true, false), {scores});
  const NodeId picked = body.add("picked", make_reshape({12}),
                                 {body.add("lookup", make_lookup(36, {1, 6, 2}), {scores, best})});
  const NodeId mixed =
      body.add("mixed", make_dense({12}, random.tensor({40, 12}, DType::Float32, 0.1)), {picked});
  const NodeId next = body.add("next", make_activation({Unary::Kind::Tanh}),
                               {body.add("sum", make_arithmetic(Binary::Add), {mixed, state})});
  body.add_output("result", body.add("result", make_dense({40}, random.tensor({3, 40})), {next}));
  body.add_output("next", next);

  Graph graph;
  const NodeId windows =
      graph.add("windows", make_frame({.taps = 6, .stride = 4}), {graph.add_input("x", {{4}})});
  graph.add_output("y", graph.add("y", make_feedback(body, 1), {windows}));
  for (const Frames pulse : {1, 4, 11}) check_promises(graph, {random.tensor({70, 4})}, pulse);
}

}  // namespace
}  // namespace pl::test
