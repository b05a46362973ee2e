#include "ops/conv/conv.h"

#include <doctest/doctest.h>

#include "ops/kernels/targets.h"
#include "support/signals.h"

namespace pl::test {
namespace {

/// The definition, with a bounds check at every tap. `x` is [time, space..., channels].
Tensor convolve_plainly(const Tensor& x, const ConvParams& conv) {
  const std::size_t rank = conv.axes.size();
  Shape shape;
  for (std::size_t a = 0; a < rank; ++a) shape.push_back(conv.axes[a].length(x.shape()[a]));
  shape.push_back(conv.out_channels());
  const Shape filter(conv.weights.shape().begin() + 1, conv.weights.shape().end());
  Tensor y(shape, DType::Float64);
  Shape at(shape.size());
  for (Index i = 0; i < y.size(); ++i, next_position(at, shape)) {
    const Index out = at.back();
    double sum = conv.bias.at(out);
    Shape tap(filter.size());
    for (Index w = 0; w < element_count(filter); ++w, next_position(tap, filter)) {
      Index position = 0;
      bool inside = true;
      for (std::size_t a = 0; a < rank; ++a) {
        const Index source = conv.axes[a].start(at[a]) + tap[a + 1] * conv.axes[a].dilation;
        inside = inside && source >= 0 && source < x.shape()[a];
        position = position * x.shape()[a] + source;
      }
      const Index channel = out / (conv.out_channels() / conv.groups) * filter[0] + tap[0];
      if (inside)
        sum +=
            conv.weights.at(out * element_count(filter) + w) * x.at(position * conv.in_channels() + channel);
    }
    y.set(i, sum);
  }
  return y;
}

TEST_CASE("eager and lazy im2col equal a plain loop, on every SIMD target") {
  for_each_simd_target([] {
    CAPTURE(simd_target());
    for (unsigned seed = 0; seed < 200; ++seed) {
      CAPTURE(seed);
      Random random(seed);
      const DType dtype = random.one_in(3) ? DType::Float64 : DType::Float32;
      const Index rank = random.pick<Index>({1, 1, 1, 2, 3});
      const bool depthwise = random.one_in(4);
      const auto width = [&] {
        return random.pick<Index>(
            {1, 2, 3, 7, 8, 9, 16, 17, 24, 33, rank == 1 ? 64 : 4, rank == 1 ? 137 : 5});
      };
      ConvParams conv{.groups = depthwise ? width() : random.pick<Index>({1, 1, 1, 2})};
      Shape weights{depthwise ? conv.groups : conv.groups * width(), depthwise ? 1 : width()};
      for (Index axis = 0; axis < rank; ++axis) {
        Window window{random.between(1, rank == 3 ? 2 : 4), random.pick<Index>({1, 1, 2}),
                      random.between(1, 2), random.between(0, 3), random.between(0, 3)};
        if (axis > 0) conv.space.push_back(window.extent() + random.between(0, rank == 2 ? 9 : 2));
        weights.push_back(conv.axes.emplace_back(window).taps);
      }
      conv.weights = random.tensor(weights, dtype, 0.3);
      conv.bias = random.tensor({weights[0]}, dtype);
      const Shape frame = concatenated(conv.space, Shape{conv.in_channels()});
      Graph graph;
      graph.add_output("y", graph.add("y", make_conv(conv), {graph.add_input("x", {frame, dtype})}));

      const Tensor x = random.tensor(concatenated({rank == 1 ? 40 : 9}, frame), dtype);
      CHECK(distance(whole_clip(graph, {x})[0], convolve_plainly(x, conv)) <=
            (dtype == DType::Float32 ? 2e-6 : 1e-14));
      check_promises(graph, {x}, random.pick<Frames>({1, 2, 3, 4, 5, 13, 32}));
    }
  });
}

TEST_CASE("time may be any kernel axis or the batch, in either layout") {
  // Frames of three positions and one channel; the kernel is [[1, 2], [3, 4]].
  const Tensor x({2, 3, 1}, std::vector<double>{1, 2, 3, 4, 5, 6});
  struct Case {
    std::string_view name;
    std::string_view shape;
    std::string_view attributes;
    std::vector<double> result;
  };
  const Case cases[] = {
      {"time first", "[3, 1]", R"("weights": [[[[1, 2], [3, 4]]]])", {37, 47}},
      {"time second", "[3, 1]", R"("weights": [[[[1, 2], [3, 4]]]], "time_axis": 1)", {35, 45}},
      {"per-axis lists begin with time",
       "[3, 1]",
       R"("weights": [[[[1, 2], [3, 4]]]], "time_axis": 1, "dilation": [1, 2])",
       {42}},
      {"channels first",
       "[1, 3]",
       R"("weights": [[[[1, 2], [3, 4]]]], "layout": "channels_first")",
       {37, 47}},
      {"HWIO",
       "[3, 1]",
       R"("weights": [[[[1]], [[2]]], [[[3]], [[4]]]], "weights_layout": "HWIO")",
       {37, 47}},
      {"time as the batch", "[3, 1]", R"("weights": [[[1, 10]]], "time_axis": "batch")", {21, 32, 54, 65}},
  };
  for (const Case& c : cases) {
    CAPTURE(c.name);
    const Graph graph = graph_of(R"({"inputs": {"x": {"shape": )" + std::string(c.shape) +
                                 R"(}}, "nodes": [{"op": "conv", )" + std::string(c.attributes) + "}]}");
    CHECK(streamed(plan_pipeline(graph, 1), {x})[0].to_vector() == c.result);
  }
}

TEST_CASE("a transposed conv's named padding leaves `stride` frames for each frame") {
  const std::pair<std::string_view, std::vector<double>> cases[] = {
      {"valid", {1, 2, 13, 24, 30, 40}}, {"causal", {1, 2, 13, 24}}, {"same_upper", {2, 13, 24, 30}}};
  for (const auto& [padding, result] : cases) {
    const Graph graph = graph_of(
        R"({"inputs": {"x": {"channels": 1}}, "nodes": [{"op": "conv_transpose", "weights": [[[1, 2, 3, 4]]],
                                     "stride": 2, "padding": ")" +
        std::string(padding) + R"("}]})");
    CHECK(streamed(plan_pipeline(graph, 1), {Tensor({2, 1}, std::vector<double>{1, 10})})[0].to_vector() ==
          result);
  }
}

}  // namespace
}  // namespace pl::test
