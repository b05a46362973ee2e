#include <doctest/doctest.h>

#include "ops/filters/fir.h"
#include "ops/kernels/targets.h"
#include "ops/spectra/fft.h"
#include "support/one_op.h"
#include "support/signals.h"

namespace pl::test {
namespace {

TEST_CASE("the streaming FFT agrees with Eigen's at every kind of size, on every instruction set") {
  Random random(1);
  for_each_simd_target([&] {
    for (const DType dtype : {DType::Float32, DType::Float64}) {
      for (const Index size : {1, 2, 3, 16, 21, 22, 32, 43, 64, 97, 128, 256, 342, 400, 512, 4096}) {
        CAPTURE(simd_target());
        CAPTURE(size);
        const double tolerance = dtype == DType::Float32 ? 2e-6 : 1e-13;
        for (const Index samples : {size, (size + 1) / 2}) {
          check_promises(graph_with(make_real_fft(size), {{2, samples}, dtype}),
                         {random.tensor({3, 2, samples})}, 2, tolerance);
        }
        const Index bins = size / 2 + 1;
        check_promises(graph_with(make_inverse_real_fft(size), {{bins, 2}, dtype}),
                       {random.tensor({3, bins, 2})}, 2, tolerance);
      }
    }
  });
}

TEST_CASE("a FIR keeps the promises in each of its forms") {
  struct Case {
    std::string_view name;
    Shape taps;
    Shape frame;
    std::vector<Frames> blocks;
  };
  const Case cases[] = {
      {"one tap", {1}, {1}, {}},
      {"direct", {37}, {3}, {}},
      {"direct, for each channel of a matrix", {5, 2}, {3, 2}, {}},
      {"one tap beyond the head", {65}, {1}, {64}},
      {"uniform, for each channel", {300, 2}, {2}, {64}},
      {"two levels, on a matrix", {700, 2}, {2, 2}, {32, 128}},
      {"three levels", {1500}, {1}, {32, 64, 256}},
  };
  Random random(2);
  for (const Case& c : cases) {
    CAPTURE(c.name);
    for (const DType dtype : {DType::Float32, DType::Float64}) {
      const Graph graph = graph_with(make_fir(random.tensor(c.taps), c.blocks), {c.frame, dtype});
      for (const Frames pulse : {1, 7, 64, 1000}) {
        for (const Frames length : {0, 1, 64, 2100}) {
          check_promises(graph, {random.tensor(concatenated({length}, c.frame))}, pulse);
        }
      }
    }
  }
}

TEST_CASE("a FIR of any length gives back its taps for an impulse, with no delay") {
  Random random(3);
  for (const Frames count : {256, 257, 4097, 300'000}) {
    CAPTURE(count);
    const Tensor taps = random.tensor({count, 1});
    const Pipeline pipeline = plan_pipeline(graph_with(make_fir(taps), {{1}}), 64);
    Tensor impulse({count, 1}, DType::Float32);
    impulse.set(0, 1);
    CHECK(distance(streamed(pipeline, {impulse})[0], taps) < 2e-6);
    CHECK(pipeline.plan->outputs[0].delay == 0);
  }
}

}  // namespace
}  // namespace pl::test
