#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <string>

#include "engine/coded_tensor.h"
#include "engine/half.h"
#include "ops/conv/conv.h"
#include "ops/kernels/products/product.h"
#include "ops/kernels/targets.h"
#include "ops/math/activation.h"
#include "ops/recurrent/recurrent.h"
#include "support/signals.h"

namespace pl::test {
namespace {

struct NarrowCase {
  std::string_view name;
  Format format;
  /// Of the input channels that share a scale, or 0 for all.
  Index block;
  bool has_zero_points;
  Quantize quantize;
  /// The bits that a weight should take, and the error that is allowed.
  double bits;
  double tolerance;
};

/// [outputs, inputs, taps...], of about unit gain.
Tensor narrow_weights(Random& random, const NarrowCase& c, const Shape& shape) {
  const double gain = 1 / std::sqrt(element_count(shape) / shape[0]);
  if (c.format == Format::Float32) return random.tensor(shape, DType::Float32, gain);
  std::string bytes(ceil_div(element_count(shape) * bits_of(c.format), 8), 0);
  for (char& byte : bytes) byte = static_cast<char>(random.between(-128, 127));
  for (std::size_t i = 0; !is_integer(c.format) && i < bytes.size(); i += 2) {
    const auto number = static_cast<float>(random.number());
    const unsigned bits =
        c.format == Format::Float16 ? float_to_half(number) : std::bit_cast<unsigned>(number) >> 16;
    bytes[i] = static_cast<char>(bits);
    bytes[i + 1] = static_cast<char>(bits >> 8);
  }
  const Index blocks = c.block == 0 ? 1 : shape[1] / c.block;
  const Tensor codes =
      make_deferred(c.format, {shape[0], blocks, element_count(shape) / shape[0] / blocks}, bytes);
  Tensor zero_points = Tensor::filled({shape[0], blocks, 1}, c.format == Format::UInt8 ? 128 : 0);
  for (Index i = 0; c.has_zero_points && i < zero_points.size(); ++i)
    zero_points.set(i, zero_points.at(i) + static_cast<double>(random.between(-3, 3)));
  const double range = is_integer(c.format) ? static_cast<double>(greatest_code(c.format)) : 1;
  return dequantised(codes, zero_points, random.tensor({shape[0], blocks, 1}, DType::Float32, gain / range),
                     DType::Float32)
      .reshaped(shape);
}

constexpr NarrowCase kNarrowCases[] = {
    {"float16", Format::Float16, 0, false, Quantize::None, 16, 0},
    {"bfloat16", Format::BFloat16, 0, false, Quantize::None, 16, 0},
    {"int8", Format::Int8, 0, false, Quantize::None, 8, 0},
    {"uint8", Format::UInt8, 0, false, Quantize::None, 8, 0},
    {"uint8 with zero points", Format::UInt8, 0, true, Quantize::None, 8, 0},
    {"int8 in blocks", Format::Int8, 16, true, Quantize::None, 12, 0},
    {"int4 in blocks", Format::Int4, 16, false, Quantize::None, 8, 0},
    {"uint4", Format::UInt4, 0, true, Quantize::Int8, 4, 0},
    {"quantized to float16", Format::Float32, 0, false, Quantize::Float16, 16, 1e-3},
    {"quantized to int8", Format::Float32, 0, false, Quantize::Int8, 8, 2e-2},
    {"int8 with rounded inputs", Format::Int8, 0, false, Quantize::Int8, 8, 2e-2},
};

TEST_CASE("narrow weights stay narrow, and keep the promises on every SIMD target") {
  for_each_simd_target([] {
    CAPTURE(simd_target());
    Random random(3);
    for (const NarrowCase& c : kNarrowCases) {
      CAPTURE(c.name);
      // A dense layer, a conv along time, and one whose border positions lack some taps.
      for (const int axes : {0, 1, 2}) {
        CAPTURE(axes);
        const Index inputs = c.block > 0 ? 32 : random.between(32, 39);
        const Index outputs = axes == 0 ? 96 : random.between(32, 75);
        ConvParams params{.bias = random.tensor({outputs}), .quantize = c.quantize};
        params.weights = narrow_weights(random, c, concatenated({outputs, inputs}, Shape(axes, 2)));
        params.axes.assign(axes, {.taps = 2, .pad_before = 1});
        params.space.assign(axes == 2 ? 1 : 0, 2);
        const Shape frame = concatenated(params.space, Shape{inputs});
        Graph graph;
        const NodeId product = graph.add("", make_conv(params), {graph.add_input("x", {frame})});
        graph.add_output("y", graph.add("y", make_activation({Unary::Kind::LeakyRelu, 0.5}), {product}));
        const Frames pulse = random.pick<Frames>({1, 2, 9});
        check_promises(graph, {random.tensor(concatenated({20}, frame))}, pulse, c.tolerance);
        const auto bytes = static_cast<double>(plan_pipeline(graph, pulse).plan->weight_bytes());
        if (axes == 0) CHECK(8 * bytes / static_cast<double>(params.weights.size()) <= c.bits + 2);
      }
    }
  });
}

TEST_CASE("in integers, each row has a scale of its own, and only a row that is not finite gives NaN") {
  for_each_simd_target([] {
    CAPTURE(simd_target());
    Random random(4);
    constexpr Index kRows = 200;
    const Tensor weights = random.tensor({33, 40}, DType::Float32, 0.2);
    const auto packed =
        pack_matrix<float>(weights, Tensor::filled({40}, 0), {}, {.quantize = Quantize::Int8});
    const std::vector<double> gains{1, 0x1p-60, 0x1p100, 0, NAN, INFINITY};
    const Tensor row = random.tensor({33});
    Tensor x({kRows, 33}, DType::Float32);
    for (Index i = 0; i < x.size(); ++i) x.set(i, row.at(i % 33) * gains[i / 33 % 6]);
    Tensor y({kRows, 40}, DType::Float32);
    const Buffer work(packed.work_bytes);
    const PatchRun<float> run{x.data<float>(), 33, 0, 33};
    packed.multiply({{&run, 1}, kRows, y.data<float>(), 40, nullptr, 0, work.data()});
    int wrong = 0;
    for (Index i = 0; i < y.size(); ++i) {
      const double gain = gains[i / 40 % 6];
      wrong += std::isfinite(gain) ? y.at(i) != y.at(i % 40) * gain : !std::isnan(y.at(i));
    }
    CHECK(wrong == 0);
    CHECK(y.at(0) != 0);
  });
}

TEST_CASE("large recurrent cells batch without changing a bit, with float or quantized weights") {
  Random random(5);
  for (const Quantize quantize : {Quantize::None, Quantize::Float16, Quantize::Int8}) {
    for (const auto cell : {RecurrentParams::Cell::Gru, RecurrentParams::Cell::Lstm}) {
      constexpr Index kSize = 36;
      const Index width = (cell == RecurrentParams::Cell::Gru ? 3 : 4) * kSize;
      const Index batch = random.between(1, 2);
      Graph graph;
      std::vector<NodeId> inputs{graph.add_input("x", {{1, batch, width}})};
      for (Index part = 2; part < width / kSize; ++part)
        inputs.push_back(graph.add_constant("", random.tensor({batch, kSize}, DType::Float32)));
      const OpPtr op = make_recurrent({.cell = cell,
                                       .weights = random.tensor({width, kSize}, DType::Float32, 0.1),
                                       .bias = random.tensor({width}),
                                       .linear_before_reset = true,
                                       .quantize = quantize});
      graph.add_output("y", graph.add("y", op, inputs));
      check_promises(graph, {random.tensor({25, 1, batch, width})}, 3, quantize == Quantize::None ? 0 : 2e-2);
    }
  }
}

}  // namespace
}  // namespace pl::test
