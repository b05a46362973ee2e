#include "support/gradients.h"

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "ops/kernels/targets.h"
#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"
#include "ops/math/cast.h"
#include "ops/math/matmul.h"
#include "ops/math/prefix_sum.h"
#include "ops/math/reduce.h"
#include "ops/shape/indexing.h"
#include "ops/time/framing.h"
#include "ops/time/gather.h"
#include "ops/time/overlap_add.h"
#include "support/signals.h"
#include "train/trainable.h"

namespace pl::test {
namespace {

/// In `nodes`, <...> stands for random weights of that shape.
Trainable model_of(const Shape& frame, std::string_view nodes, std::string_view dtype = "float64") {
  std::string text =
      fmt::format(R"({{"dtype": "{}", "inputs": {{"x": {{"shape": {}, "rate": 100}}}}, "nodes": [)", dtype,
                  to_string(frame));
  for (const char letter : nodes)
    text += letter == '<'   ? R"({"init": "random", "shape": [)"
            : letter == '>' ? "]}"
                            : std::string(1, letter);
  text += "]}";
  return load_trainable("test.json", {.files = {{"test.json", text}}});
}

std::vector<Tensor> noise_for(const Graph& graph, Frames length, Random& random) {
  std::vector<Tensor> inputs;
  for (const GraphInput& input : graph.inputs()) {
    // Finely spread numbers keep clear of ties and kinks, where there is no derivative.
    Tensor& frames = inputs.emplace_back(random.tensor(concatenated({length}, graph[input.node].type.shape)));
    for (Index i = 0; i < frames.size(); ++i)
      frames.set(i, 0.9 * (frames.at(i) + (random.number() + random.number() / 1021) / 2039));
  }
  return inputs;
}

double dot(const Tensor& a, const Tensor& b) {
  double sum = 0;
  for (Index i = 0; i < a.size(); ++i) sum += a.at(i) * b.at(i);
  return sum;
}

/// On the whole clip and on segments at each end and inside, the values are the whole-clip evaluation's, and
/// each variable's gradient gives the central difference along a random direction.
void check_gradients(const Graph& graph, const WeightTrace& trace, Frames length = 40) {
  constexpr double kStep = 1e-6;
  Random random(1);
  const std::vector<Tensor> inputs = noise_for(graph, length, random);
  const Tensor wanted = whole_clip(graph, inputs).front();
  Differentiation run(graph, trace, inputs);
  const Frames end = run.whole().end;
  REQUIRE(end == wanted.shape()[0]);
  REQUIRE(end > 0);
  for (const FrameRange segment : {run.whole(), {0, 1}, {end / 3, end / 2 + 1}, {end - 1, end}}) {
    CAPTURE(segment.begin);
    CAPTURE(segment.end);
    const Tensor output = run.output(segment);
    CHECK(distance(output, wanted.sliced(0, segment.begin, segment.end)) < 1e-12);
    const Tensor weighting = random.tensor(output.shape());
    const std::vector<Tensor> gradients = run.gradients(weighting, segment);
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      CAPTURE(i);
      const Tensor start = run.variable(i);
      const Tensor direction = random.tensor(start.shape());
      const auto loss_at = [&](double step) {
        Tensor& moved = run.variable(i) = start.copy();
        for (Index k = 0; k < moved.size(); ++k) moved.set(k, start.at(k) + step * direction.at(k));
        return dot(run.output(segment), weighting);
      };
      const double difference = (loss_at(kStep) - loss_at(-kStep)) / (2 * kStep);
      CHECK(dot(gradients[i], direction) == doctest::Approx(difference).epsilon(1e-6));
      run.variable(i) = start;
    }
  }
}

void check_gradients(const Shape& frame, std::string_view nodes, Frames length = 40) {
  CAPTURE(nodes);
  const Trainable model = model_of(frame, nodes);
  check_gradients(model.graph, model.trace, length);
}

/// One op on inputs with these frames.
void check_op(const OpPtr& op, const std::vector<Shape>& frames) {
  Graph graph;
  std::vector<NodeId> inputs;
  for (const Shape& frame : frames) inputs.push_back(graph.add_input("x", {frame, DType::Float64}));
  graph.add_output("y", graph.add("y", op, inputs));
  CAPTURE(op->name());
  check_gradients(graph, {}, 12);
}

struct RandomConv {
  Shape frame;
  std::string node;
};

RandomConv random_conv(Random& random, bool transposed) {
  const Index groups = random.pick<Index>({1, 1, 2, 3, 9});
  const Index inputs = random.pick<Index>({1, 1, 2, 5, 17}), outputs = random.pick<Index>({1, 1, 3, 8, 19});
  Shape weights = transposed ? Shape{groups * inputs, outputs} : Shape{groups * outputs, inputs};
  Shape frame, stride, dilation;
  std::vector<std::string> padding;
  const bool has_stride = random.one_in(2);
  for (Index axis = 0, rank = random.pick<Index>({1, 1, 2, 3}); axis < rank; ++axis) {
    weights.push_back(random.between(1, rank == 1 ? 9 : 3));
    stride.push_back(has_stride ? random.between(1, 4 / rank + 1) : 1);
    dilation.push_back(random.between(1, 2));
    padding.push_back(
        to_string(Shape{random.between(0, transposed ? 2 : 4), random.between(0, transposed ? 2 : 4)}));
    if (axis > 0) frame.push_back(random.between(5, 6));
  }
  frame.push_back(groups * inputs);
  return {frame,
          fmt::format(R"({{"op": "{}", "weights": <{}>, "bias": <{}>, "groups": {}, "stride": {},
                                  "dilation": {}, "padding": [{}]}})",
                      transposed ? "conv_transpose" : "conv", fmt::join(weights, ","), groups * outputs,
                      groups, to_string(stride), to_string(dilation), fmt::join(padding, ","))};
}

TEST_CASE("random convs and transposed convs have the gradients of finite differences") {
  Random random(9);
  for (int i = 0; i < 60; ++i) {
    const RandomConv conv = random_conv(random, i % 3 == 2);
    check_gradients(conv.frame, conv.node, conv.frame.size() == 1 ? 230 : conv.frame.size() == 2 ? 12 : 6);
  }
}

TEST_CASE("float32 gradients are those of float64 on every SIMD target, and add to what is there") {
  Random random(10);
  for (int i = 0; i < 16; ++i) {
    const RandomConv conv = random_conv(random, false);
    const std::string nodes =
        fmt::format(R"({}, {{"op": "{}"}}, {{"op": "mul", "value": <1>}})", conv.node,
                    random.pick<std::string>({"tanh", "sigmoid", "silu", "exp", "square"}));
    CAPTURE(nodes);
    const Trainable exact = model_of(conv.frame, nodes), fast = model_of(conv.frame, nodes, "float32");
    const std::vector<Tensor> inputs = noise_for(exact.graph, conv.frame.size() == 1 ? 500 : 8, random);
    Differentiation reference(exact.graph, exact.trace, inputs);
    const Tensor weighting = random.tensor(reference.output(reference.whole()).shape());
    const std::vector<Tensor> once = reference.gradients(weighting, reference.whole());
    for_each_simd_target([&] {
      Differentiation run(fast.graph, fast.trace, inputs);
      std::vector<Tensor> twice = run.gradients(weighting, run.whole(), 2);
      for (std::size_t k = 0; k < once.size(); ++k) {
        for (Index j = 0; k + 1 < once.size() && j < twice[k].size(); ++j)
          twice[k].set(j, twice[k].at(j) / 2);
        CHECK(distance(twice[k], once[k]) < 2e-5);
      }
    });
  }
}

TEST_CASE("the ops of a pipeline file have the gradients of finite differences") {
  struct Case {
    Shape frame;
    std::string_view nodes;
  };
  const Case cases[] = {
      {{9, 2}, R"({"op": "conv", "weights": <3,2,7,7>, "bias": <3>, "stride": 4, "padding": 3})"},
      {{2, 5}, R"({"op": "conv", "weights": <2,3,2,4>, "weights_layout": "HWIO", "layout": "channels_first",
                   "time_axis": 1, "bias": 0.5})"},
      {{6, 2}, R"({"op": "conv", "weights": <3,2,3>, "time_axis": "batch", "padding": "same_upper"})"},
      {{2}, R"({"op": "conv_transpose", "weights": <2,3,2>, "bias": <3>, "stride": 5, "output_padding": 2})"},
      {{3, 4}, R"({"op": "dense", "weights": <5,4>, "bias": <5>})"},
      {{3}, R"({"op": "mix", "matrix": <2,3>})"},
      {{1}, R"({"op": "fir", "taps": <300>})"},
      {{3}, R"({"op": "fir", "taps": <7>})"},
      {{2, 3}, R"({"op": "fir", "taps": <7,3>})"},
      {{1}, R"({"op": "fir", "taps": <5,2>})"},
      {{2}, R"({"op": "fir", "frequency": 10, "size": 301})"},
      {{5, 2}, R"({"op": "max_pool", "size": [3, 2], "stride": 2, "padding": 1, "ceil_mode": true})"},
      {{2}, R"({"op": "max_pool", "size": 3, "stride": 1, "dilation": 2, "padding": "causal"})"},
      {{5, 2}, R"({"op": "average_pool", "size": 3, "stride": 2, "padding": [1, 2], "ceil_mode": true})"},
      {{2}, R"({"op": "average_pool", "size": 4, "stride": 3, "padding": 2, "count_padding": true})"},
      {{3, 2}, R"({"op": "global_average_pool"}, {"op": "dense", "weights": <3,2>})"},
      {{3, 2}, R"({"op": "global_max_pool"})"},
      {{3}, R"({"op": "pad", "padding": [[3, 4], [1, 2]], "value": 0.5})"},
      {{3}, R"({"op": "pad", "padding": [[5, 6], [2, 1]], "mode": "reflect"})"},
      {{3}, R"({"op": "pad", "padding": [30, 2], "mode": "edge"})"},
      {{3}, R"({"op": "crop", "start": 3, "end": 5})"},
      {{2, 9}, R"({"name": "a", "op": "sin"}, {"op": "concat", "inputs": ["a", "x", "a"], "axis": 0})"},
      {{2, 3},
       R"({"op": "transpose"}, {"op": "reshape", "shape": [6]}, {"op": "select", "channels": [4, 0, 4]})"},
      {{3}, R"({"op": "norm"})"},
      {{2}, R"({"op": "difference", "lag": 3}, {"op": "delay", "frames": 20})"},
      {{2}, R"({"op": "resample", "rate": 150}, {"op": "resample", "rate": 50})"},
      {{2},
       R"({"op": "stft", "size": 8, "hop": 3}, {"op": "mul", "value": <5,1>}, {"op": "istft", "size": 8, "hop": 3})"},
      {{1}, R"({"op": "stft", "size": 7}, {"op": "magnitude"})"},
      // Branches that meet after different delays, rates and paddings.
      {{4}, R"({"name": "a", "op": "conv", "weights": <4,4,3>, "dilation": 3, "padding": "causal"},
               {"name": "gate", "op": "sigmoid"},
               {"op": "conv", "inputs": ["a"], "weights": <2,4,4>, "stride": 2, "padding": 1},
               {"name": "up", "op": "conv_transpose", "weights": <2,4,4>, "stride": 2},
               {"name": "dry", "op": "crop", "inputs": ["x"], "start": 2},
               {"name": "both", "op": "mul", "inputs": ["up", "gate", "gate"]},
               {"op": "add", "inputs": ["both", "dry", "a"]})"},
  };
  for (const Case& c : cases) check_gradients(c.frame, c.nodes);
}

TEST_CASE("arithmetic has the gradients of finite differences, however it broadcasts") {
  for (const std::string_view op : {"add", "sub", "mul", "div", "minimum", "maximum", "pow", "prelu"}) {
    const std::string_view before = op == "pow" ? "exp" : "neg";
    for (const std::string_view shape : {"1", "3", "2,1", "2,3", "4,2,3"})
      check_gradients({2, 3},
                      fmt::format(R"({{"op": "{}"}}, {{"op": "{}", "value": <{}>}})", before, op, shape));
    for (const std::string_view channels : {"[0]", "[2, 0, 1]"}) {
      check_gradients({2, 3}, fmt::format(R"({{"op": "select", "channels": {}}}, {{"name": "a", "op": "exp"}},
                                             {{"op": "{}", "inputs": ["a", "x"]}})",
                                          channels, op));
    }
  }
}

TEST_CASE("every elementwise function has the slope of finite differences") {
  using Kind = Unary::Kind;
  for (int kind = 0; kind <= static_cast<int>(Kind::Threshold); ++kind) {
    CAPTURE(kind);
    const Unary function{static_cast<Kind>(kind), 0.3, 0.7};
    // The argument covers as much of (-4.5, 4.5) as the function is tame on.
    const bool is_bounded = function.kind == Kind::Asin || function.kind == Kind::Acos ||
                            function.kind == Kind::Atanh || function.kind == Kind::Tan;
    const bool is_positive = !std::isfinite(function(0)) || std::isnan(function(-0.5));
    Graph graph;
    const NodeId x =
        graph.add("x", make_activation({Kind::Affine, is_bounded ? 1. : 5., is_positive ? 6. : 0.}),
                  {graph.add_input("input", {{5}, DType::Float64})});
    graph.add_output("y", graph.add("y", make_activation(function), {x}));
    check_gradients(graph, {});
  }
}

TEST_CASE("the ops that models are lowered to have the gradients of finite differences") {
  check_op(make_matmul(), {{2, 3, 5}, {2, 5, 18}});
  check_op(make_frame({.taps = 3, .stride = 2, .dilation = 2, .pad_before = 3}), {{2}});
  check_op(make_unframe(3), {{3, 2}});
  check_op(make_overlap_sum(5, 2), {{2, 5}});
  check_op(make_gather({.window = {.taps = 2, .upsample = 2},
                        .picks = 2,
                        .rows = {.period = 2},
                        .taps = {0, 0, 1, 0},
                        .length = Length::variable() * 2 - 2}),
           {{3}});
  check_op(make_prefix_sum({2, 4, 3}, 1), {{2, 4, 3}});
  check_op(make_arithmetic(Binary::Less), {{3}, {3}});
  for (const Reduction reduction :
       {Reduction::Sum, Reduction::Mean, Reduction::Max, Reduction::Min, Reduction::Product})
    check_op(make_reduce(reduction, 1, 2), {{2, 4, 3}});

  Graph graph;
  const NodeId x = graph.add_input("x", {{4}, DType::Float64});
  const NodeId spread = graph.add("spread", make_activation({Unary::Kind::Affine, 2, 2}), {x});
  const NodeId picked = graph.add("picked", make_lookup(4, {4}), {x, spread});
  const NodeId is_less = graph.add("is_less", make_arithmetic(Binary::Less), {x, picked});
  graph.add_output("y", graph.add("y", make_where(4), {is_less, spread, picked}));
  check_gradients(graph, {});
}

TEST_CASE("a gradient passes through a change of precision") {
  Graph graph;
  const NodeId x = graph.add_input("x", {{3}, DType::Float32});
  graph.add_output("y", graph.add("y", make_cast(graph[x].type), {x}));
  Random random(2);
  const Tensor weighting = random.tensor({5, 3});
  Differentiation run(graph, {}, {random.tensor({5, 3})});
  CHECK(distance(run.gradients(weighting, run.whole()).front(), weighting) == 0);
}

}  // namespace
}  // namespace pl::test
