#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "ops/conv/conv.h"
#include "ops/kernels/targets.h"
#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"
#include "ops/shape/rearrange.h"
#include "support/signals.h"

namespace pl::test {
namespace {

TEST_CASE("rewrites leave the steps that they should, and the same result") {
  struct Case {
    std::string_view name;
    std::string_view nodes;
    std::string_view steps;
  };
  // Frames are [3, 2]. WIDE is a kernel of 2 x 1 from two channels to two, and POINT one of 1 x 1.
  const Case cases[] = {
      {"a 1x1 conv is a matmul", R"({POINT})", "dense"},
      {"scale and shift fold",
       R"({WIDE}, {"op": "mul", "value": [2, 3]}, {"op": "sub", "value": 1}, {"op": "div", "value": [4, 5]})",
       "conv"},
      {"a scale that varies with position does not", R"({WIDE}, {"op": "mul", "value": [[1], [2], [3]]})",
       "conv mul"},
      {"nor one after an activation", R"({WIDE}, {"op": "tanh"}, {"op": "mul", "value": 2})", "conv mul"},
      {"activation and residual fuse",
       R"({WIDE}, {"name": "a", "op": "relu"}, {"op": "add", "inputs": ["a", "x"]})", "conv"},
      {"residual and activation fuse",
       R"({"name": "a", WIDE}, {"op": "add", "inputs": ["x", "a"]}, {"op": "tanh"})", "conv"},
      {"a conv with two readers stays",
       R"({"name": "a", WIDE}, {"name": "b", "op": "relu"}, {"op": "mul", "inputs": ["a", "b"]})",
       "conv elementwise"},
      {"elementwise functions are one step, with constants of any shape",
       R"({"op": "mul", "value": [2, 3]}, {"op": "sin"}, {"op": "pow", "value": 2},
          {"name": "a", "op": "div", "value": [[1], [2], [3]]}, {"op": "sub", "inputs": ["x", "a"]})",
       "elementwise"},
      {"but for a value that two of them read",
       R"({"name": "a", "op": "abs"}, {"name": "b", "op": "sqrt"}, {"op": "sub", "inputs": ["a", "b"]})",
       "abs elementwise"},
      {"a second product joins the first",
       R"({"name": "a", WIDE}, {"name": "b", "inputs": ["x"], POINT}, {"op": "add", "inputs": ["b", "a"]})",
       "conv"},
      {"pads and crops become padding",
       R"({"op": "pad", "padding": [2, 2]}, {WIDE}, {"op": "crop", "start": 1, "end": 2}, {"op": "relu"})",
       "conv"},
      {"a conv reads through a widening",
       R"({"op": "dense", "weights": [[1, 2]]}, {"op": "dense", "weights": [[1], [-2]]}, {WIDE, "padding": "causal"})",
       "dense conv"},
      {"transposes cancel",
       R"({"op": "transpose"}, {"op": "reshape", "shape": [2, 1, 3]}, {"op": "transpose"}, {"op": "abs"})",
       "abs"},
      {"additions are one pass",
       R"({"name": "a", "op": "abs"}, {"op": "add", "inputs": ["x", "a", "a", "x"]})", "abs sum"},
  };
  for (const Case& c : cases) {
    CAPTURE(c.name);
    std::string nodes(c.nodes);
    for (const auto& [word, weights] :
         {std::pair<std::string, std::string>("WIDE",
                                              "[[[[1], [2]], [[3], [-4]]], [[[0.5], [1]], [[-1], [2]]]]"),
          {"POINT", "[[[[1]], [[2]]], [[[-3]], [[1]]]]"}}) {
      if (const auto at = nodes.find(word); at != std::string::npos)
        nodes.replace(at, word.size(), R"("op": "conv", "bias": [1, -1], "weights": )" + weights);
    }
    const Graph graph = graph_of(R"({"inputs": {"x": {"shape": [3, 2]}}, "nodes": [)" + nodes + "]}");
    const Pipeline pipeline = plan_pipeline(graph, 4);
    std::vector<std::string> steps;
    for (const StageSummary& stage : pipeline.plan->stages) steps.push_back(stage.op);
    CHECK(fmt::to_string(fmt::join(steps, " ")) == c.steps);
    check_promises(graph, {Random(3).tensor({20, 3, 2})}, 4);
  }
}

TEST_CASE("fused residual layers keep the promises, at every width and on every SIMD target") {
  for_each_simd_target([] {
    Random random(6);
    for (const Index channels : {2, 3, 4, 8, 12, 16, 32}) {
      Graph graph;
      const auto add = [&](OpPtr op, std::vector<NodeId> inputs) {
        return graph.add("", std::move(op), std::move(inputs));
      };
      const auto dense = [&](NodeId from) {
        const Shape shape = graph[from].type.shape;
        return add(make_dense(shape, random.tensor({channels, shape[0]}, DType::Float32, 0.3),
                              random.tensor({channels})),
                   {from});
      };
      const NodeId input = graph.add_input("x", {{1}});
      NodeId x = dense(input);
      for (const Unary activation : {Unary{Unary::Kind::LeakyRelu, 0.1}, Unary{Unary::Kind::LeakyRelu, -2},
                                     Unary{Unary::Kind::Tanh}}) {
        const Tensor weights = random.tensor({channels, channels, 3}, DType::Float32, 0.2);
        const NodeId taps =
            add(make_conv(
                    {weights, random.tensor({channels}), 1, {{.taps = 3, .dilation = 9, .pad_before = 18}}}),
                {x});
        const NodeId z =
            add(make_activation(activation), {add(make_arithmetic(Binary::Add), {taps, dense(input)})});
        x = add(make_arithmetic(Binary::Add), {x, dense(z)});
      }
      graph.add_output("y", x);
      for (const Frames pulse : {1, 4, 5, 14, 64}) check_promises(graph, {random.tensor({150, 1})}, pulse);
    }
  });
}

TEST_CASE("convs of few channels keep the promises, whatever their two widths") {
  for_each_simd_target([] {
    Random random(8);
    for (Index pair = 0; pair < 16; ++pair) {
      const Index inputs = 1 + pair / 4;
      const Index outputs = 1 + pair % 4;
      const Window time{.taps = 5, .dilation = random.between(1, 2), .pad_before = 3};
      Graph graph;
      const OpPtr conv =
          make_conv({random.tensor({outputs, inputs, 5}), random.tensor({outputs}), 1, {time}});
      graph.add_output("y", graph.add("y", conv, {graph.add_input("x", {{inputs}})}));
      check_promises(graph, {random.tensor({170, inputs})}, random.between(8, 80));
    }
  });
}

TEST_CASE("a fused step's blocks may begin anywhere in its constants' periods") {
  Random random(9);
  for (const Shape& frame : {Shape{3}, Shape{7, 5}, Shape{3, 500}}) {
    Graph graph;
    NodeId x = graph.add_input("x", {frame});
    for (const Shape& shape : {Shape{frame.back()}, frame, Shape{}}) {
      const NodeId constant = graph.add_constant("", random.tensor(shape, DType::Float32));
      x = graph.add("", make_arithmetic(random.one_in(2) ? Binary::Mul : Binary::Sub), {constant, x});
    }
    graph.add_output("y", x);
    CHECK(plan_pipeline(graph, 1).plan->stages.size() == 1);
    const Frames pulse = 1 + 2500 / element_count(frame);
    check_promises(graph, {random.tensor(concatenated({3 * pulse}, frame))}, pulse);
  }
}

TEST_CASE("a conv computes only the positions that are kept") {
  Random random(7);
  Graph graph;
  const std::vector<Window> axes{{.taps = 2}, {3, 2, 1, 2, 2}, {2, 1, 2, 1, 3}};
  const NodeId all =
      graph.add("all", make_conv({random.tensor({3, 2, 2, 3, 2}), random.tensor({3}), 1, axes, {9, 5}}),
                {graph.add_input("x", {{9, 5, 2}})});
  const Tensor kept = positions(graph[all].type.shape).sliced(0, 2, 4).sliced(1, 1, 6).transposed({2, 0, 1});
  graph.add_output("y", graph.add("y", make_remap(kept), {all}));
  CHECK(plan_pipeline(graph, 3).optimised[1].type.shape == Shape{2, 5, 3});
  check_promises(graph, {random.tensor({12, 9, 5, 2})}, 3);
}

TEST_CASE("a spatial axis of size 1 is dropped, with the taps that only meet its padding") {
  const Graph graph = graph_of(R"({"inputs": {"x": {"shape": [1, 1]}}, "nodes": [
      {"op": "conv", "weights": [[[[1, 2, 3], [4, 5, 6]]]], "padding": [[1, 0], [1, 1]]}]})");
  const Graph optimised = plan_pipeline(graph, 4).optimised;
  CHECK(optimised.nodes().back().as<Conv>()->params().weights.to_vector() == std::vector<double>{2, 5});
  check_promises(graph, {Random(4).tensor({9, 1, 1})}, 4);
}

}  // namespace
}  // namespace pl::test
