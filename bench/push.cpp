// Prints the nanoseconds that a push of one frame takes through the library, at best. bench/push.py runs it.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <pulseline/pulseline.hpp>
#include <vector>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const auto pipeline = pulseline::Pipeline::load(argv[1], {.pulse = 1});
  const int pushes = std::stoi(argv[2]);
  pulseline::Stream stream(pipeline);
  const std::vector<float> frame(pipeline.input().frame_size, 0.25F);
  std::vector<float> result(pipeline.output().most_frames * pipeline.output().frame_size);
  pulseline::Input input{frame.data(), 1};
  pulseline::Output output{result.data(), pipeline.output().most_frames};

  double best = INFINITY;
  for (int round = 0; round < 200; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < pushes; ++i) pulseline::check(stream.push(input, output));
    best = std::min(
        best, std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count());
  }
  std::printf("%f\n", best / pushes);
}
