// Each op's whole-clip form is a plain loop, or Eigen's FFT, so the promises hold the kernels against those.

#include <doctest/doctest.h>

#include <cmath>

#include "ops/filters/resample.h"
#include "ops/filters/sos_filter.h"
#include "ops/kernels/targets.h"
#include "ops/spectra/fft.h"
#include "support/one_op.h"
#include "support/signals.h"

namespace pl::test {
namespace {

TEST_CASE("an IIR keeps the promises however its sections and channels fill the lanes") {
  Random random(1);
  for (const Index count : {1, 2, 3, 5, 10, 17, 35}) {
    std::vector<Section> sections;
    for (Index i = 0; i < count; ++i) {
      const double q = 2 + random.number();
      sections.push_back(
          from_analogue(0.25 + 0.2 * random.number(), 1, (1 + 0.3 * random.number()) / q, 1, 1, 1 / q, 1));
    }
    for (const Index channels : {1, 2, 3, 8, 11}) {
      CAPTURE(count);
      CAPTURE(channels);
      const DType dtype = random.one_in(2) ? DType::Float32 : DType::Float64;
      const Graph graph = graph_with(make_sos_filter(sections, random.one_in(2)), {{channels}, dtype});
      const Tensor signal = random.tensor({230, channels});
      for_each_simd_target([&] { check_promises(graph, {signal}, random.pick<Frames>({9, 200})); });
    }
  }
}

TEST_CASE("an IIR that overflows starts that channel again, at the same frame for any pulse") {
  Tensor signal = Tensor::filled({100, 2}, 1);
  signal.set(2 * 40, 1e308);
  const Graph graph =
      graph_with(make_sos_filter({{4, 0, 0, -0.5, 0}, {1, 0, 0, 0, 0}}), {{2}, DType::Float64});
  const Tensor found = streamed(plan_pipeline(graph, 64), {signal})[0];
  CHECK(!std::isfinite(found.at(2 * 40)));
  CHECK(found.at(2 * 41) == 4);
  CHECK(found.at(2 * 41 + 1) == doctest::Approx(8));
  CHECK(same_bits(found, streamed(plan_pipeline(graph, 1), {signal})[0]));
}

TEST_CASE("an FFT of any size keeps the promises on every instruction set") {
  Random random(2);
  for (const Index size : {1, 2, 3, 4, 5, 6, 7, 12, 30, 32, 45, 48, 64, 72, 80, 90, 98, 162, 225, 400, 960}) {
    for (const DType dtype : {DType::Float32, DType::Float64}) {
      CAPTURE(size);
      const Graph forward = graph_with(make_real_fft(size), {{size}, dtype});
      const Graph inverse = graph_with(make_inverse_real_fft(size), {{size / 2 + 1, 2}, dtype});
      for_each_simd_target([&] {
        check_promises(forward, {random.tensor({3, size})}, 2);
        check_promises(inverse, {random.tensor({3, size / 2 + 1, 2})}, 2);
      });
    }
  }
}

TEST_CASE("each way of finding a resampler's taps keeps the promises on every instruction set") {
  Random random(3);
  for (const double rate : {16000., 44100., 48001., 96000.}) {
    CAPTURE(rate);
    const Graph graph = graph_with(make_resample(48000, rate), {{1}});
    for_each_simd_target([&] { check_promises(graph, {random.tensor({400, 1})}, 100); });
  }
}

}  // namespace
}  // namespace pl::test
