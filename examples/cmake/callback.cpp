// Drives a pipeline as a plug-in host would, a block in and a block out, on raw float32 frames.
//
//     sox in.wav -t f32 - | build/callback amp.nam | sox -t f32 -r 48000 -c 1 - out.wav

#include <cstdio>
#include <pulseline/pulseline.hpp>
#include <vector>

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: callback PIPELINE <IN >OUT");
  const auto pipeline = pulseline::Pipeline::load(argv[1]);
  const pulseline::Port& input = pipeline.input();
  const pulseline::Port& output = pipeline.output();

  // A plug-in does all this before it plays. One whose host varies the block size would give 1 here.
  const std::int64_t block = pipeline.info().pulse;
  pulseline::PacedStream stream(pipeline, block);
  std::vector<float> in(block * input.frame_size);
  std::vector<float> out((stream.share(0, block) + 1) * output.frame_size);
  std::fprintf(stderr, "delay: %lld frames\n", static_cast<long long>(stream.delay()));

  while (const std::int64_t frames = std::fread(in.data(), sizeof(float) * input.frame_size, block, stdin)) {
    const std::int64_t share = stream.share(0, frames);
    pulseline::check(stream.process(in.data(), out.data(), frames));  // The audio callback's one line.
    std::fwrite(out.data(), sizeof(float) * output.frame_size, share, stdout);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "callback: %s\n", error.what());
  return 2;
}
