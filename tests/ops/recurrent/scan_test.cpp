#include "ops/recurrent/scan.h"

#include <doctest/doctest.h>

#include <limits>

#include "ops/conv/conv.h"
#include "ops/kernels/targets.h"
#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"
#include "ops/math/random.h"
#include "ops/recurrent/linear_scan.h"
#include "ops/time/counter.h"
#include "ops/time/framing.h"
#include "support/signals.h"

namespace pl::test {
namespace {

/// A graph from windows of `steps` frames, or from single frames if that is 0, to the signal that a scan
/// reads.
NodeId add_steps(Graph& graph, Index size, DType dtype, Frames steps) {
  const NodeId x = graph.add_input("x", {{size}, dtype});
  if (steps == 0) return x;
  return graph.add("steps", make_unframe(steps),
                   {graph.add("windows", make_frame({.taps = steps, .stride = 3}), {x})});
}

TEST_CASE("a linear scan of each form keeps the promises") {
  for_each_simd_target([] {
    CAPTURE(simd_target());
    for (unsigned seed = 0; seed < 32; ++seed) {
      CAPTURE(seed);
      Random random(seed);
      const auto form = static_cast<LinearForm>(seed % 4);
      const DType dtype = random.one_in(3) ? DType::Float64 : DType::Float32;
      const Index size = random.pick<Index>({1, 3, 16, 37});
      const ScanParams params{.period = random.pick<Frames>({0, 0, 5}),
                              .emits_previous = form != LinearForm::Log && random.one_in(2)};
      Graph graph;
      const NodeId x = add_steps(graph, size, dtype, params.period);
      const auto coefficient = [&] {
        return random.one_in(2)
                   ? graph.add_constant("fixed", random.tensor({size}, dtype, 0.4))
                   : graph.add("varying", make_activation({Unary::Kind::Affine, 0.1, -0.3}), {x});
      };
      const Tensor initial = form == LinearForm::Log
                                 ? Tensor::filled({size}, -std::numeric_limits<double>::infinity(), dtype)
                                 : random.tensor({size}, dtype);
      std::vector<NodeId> inputs{x, graph.add_constant("initial", initial), coefficient(), x};
      LinearScan::Partners partners;
      if (form == LinearForm::Coupled) {
        inputs.push_back(coefficient());
        for (Index i = 0; i < size; ++i)
          partners.push_back(static_cast<std::int32_t>(random.between(0, size - 1)));
      }
      graph.add_output("y", graph.add("y", std::make_shared<LinearScan>(form, params, partners), inputs));
      check_promises(graph, {random.tensor({25, size})}, random.between(1, 9));
    }
  });
}

TEST_CASE("a scan with a body keeps the promises, along time and in windows") {
  Random random(7);
  Graph body;
  const NodeId last = body.add_input("last", {{20}});
  const NodeId earlier = body.add_input("before last", {{20}});
  const NodeId mixed =
      body.add("mixed", make_dense({20}, random.tensor({20, 20}, DType::Float32, 0.1)), {earlier});
  const NodeId sum = body.add("sum", make_arithmetic(Binary::Add), {mixed, body.add_input("x", {{20}})});
  body.add_output("last", body.add("next", make_activation({Unary::Kind::Tanh}), {sum}));
  body.add_output("before last", last);
  for (const ScanParams params : {ScanParams{}, ScanParams{.period = 4, .emits_previous = true}}) {
    Graph graph;
    const NodeId x = add_steps(graph, 20, DType::Float32, params.period);
    const NodeId initial = graph.add_constant("initial", random.tensor({40}, DType::Float32));
    graph.add_output("y", graph.add("y", std::make_shared<Scan>(body, params), {x, initial, x}));
    for (const Frames pulse : {1, 7}) check_promises(graph, {random.tensor({30, 20})}, pulse);
  }
}

TEST_CASE("random draws keep the promises") {
  for (const auto distribution : {RandomParams::Distribution::Uniform, RandomParams::Distribution::Normal}) {
    Graph graph;
    const NodeId numbers =
        graph.add("numbers", make_counter({}, Length::variable()), {graph.add_input("x", {{1}})});
    graph.add_output("y",
                     graph.add("y", make_random({.distribution = distribution, .key = 3}, {{5}}), {numbers}));
    check_promises(graph, {Random(1).tensor({30, 1})}, 4);
  }
}

}  // namespace
}  // namespace pl::test
