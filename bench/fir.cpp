// Times a FIR of 48,000 taps at pulse 64: as the planner runs it, and in uniform partitions on the same FFT.
//
//     cmake --build --preset release --target bench_fir && build/release/bin/bench_fir

#include "ops/filters/fir.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <random>

#include "api/pipeline.h"
#include "ops/kernels/targets.h"
#include "pulse/run/stream.h"

namespace pl {
namespace {

constexpr Frames kTaps = 48'000;
constexpr Frames kPulse = 64;
constexpr Index kPulsesARound = 8192;
constexpr Index kRounds = 21;

Tensor noise(Frames frames, unsigned seed) {
  std::mt19937 generator(seed);
  std::normal_distribution<double> normal(0, 0.1);
  Tensor result({frames}, DType::Float32);
  for (Index i = 0; i < frames; ++i) result.set(i, normal(generator));
  return result;
}

double percentile(std::vector<double> values, Index percent) {
  const auto at = values.begin() + std::ssize(values) * percent / 100;
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

class Contender {
 public:
  explicit Contender(const OpPtr& fir) : stream_(plan_of(fir)) {}

  void run_round(const Tensor& input) {
    std::vector<double> microseconds(kPulsesARound);
    for (Index i = 0; i < kPulsesARound; ++i) {
      InputChunk in{input.data<float>() + i * kPulse, kPulse};
      OutputChunk out{output_.data<float>() + i * kPulse, kPulse};
      const auto start = std::chrono::steady_clock::now();
      stream_.push({&in, 1}, {&out, 1});
      microseconds[i] =
          std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
    }
    means_.push_back(std::reduce(microseconds.begin(), microseconds.end()) / kPulsesARound);
    p99s_.push_back(percentile(microseconds, 99));
  }

  /// Each is the median of the rounds.
  double mean() const { return percentile(means_, 50); }
  double p99() const { return percentile(p99s_, 50); }
  const Tensor& output() const { return output_; }

 private:
  static std::shared_ptr<const Plan> plan_of(const OpPtr& fir) {
    Graph graph;
    graph.add_output("y", graph.add("y", fir, {graph.add_input("x", {{1}})}));
    return plan_pipeline(graph, kPulse).plan;
  }

  Stream stream_;
  Tensor output_{{kPulsesARound * kPulse}, DType::Float32};
  std::vector<double> means_;
  std::vector<double> p99s_;
};

bool agree(const Tensor& a, const Tensor& b) {
  double peak = 0, distance = 0;
  for (Index i = 0; i < a.size(); ++i) {
    peak = std::max(peak, std::abs(a.at(i)));
    distance = std::max(distance, std::abs(a.at(i) - b.at(i)));
  }
  return distance < 1e-5 * peak;
}

}  // namespace
}  // namespace pl

int main() {
  using namespace pl;
  const Tensor taps = noise(kTaps, 1), input = noise(kPulsesARound * kPulse, 2);
  Contender planned(make_fir(taps)), uniform(make_fir(taps, {kPulse}));
  for (Index round = 0; round < kRounds; ++round) {
    planned.run_round(input);
    uniform.run_round(input);
  }
  if (!agree(planned.output(), uniform.output())) {
    fmt::print(stderr, "The two results differ.\n");
    return 1;
  }
  fmt::print("{} taps at pulse {}, {}, microseconds a pulse\n\n{:20}{:>8}{:>8}\n", kTaps, kPulse,
             simd_target(), "", "mean", "p99");
  const auto row = [](std::string_view name, double mean, double p99) {
    fmt::print("{:20}{:8.2f}{:8.2f}\n", name, mean, p99);
  };
  row("as planned", planned.mean(), planned.p99());
  row("uniform partitions", uniform.mean(), uniform.p99());
  row("ratio", uniform.mean() / planned.mean(), uniform.p99() / planned.p99());
}
