#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <pulseline/pulseline.hpp>
#include <string>
#include <vector>

namespace {

TEST_CASE("max_frames in the C options bounds a model's stream") {
  pulseline_options options = PULSELINE_OPTIONS_INIT;
  options.max_frames = 3;
  pulseline_pipeline* pipeline = nullptr;
  REQUIRE(pulseline_load("tests/compatibility/samples/shaper.onnx", &options, &pipeline) == PULSELINE_OK);
  pulseline_stream* stream = nullptr;
  REQUIRE(pulseline_stream_new(pipeline, &stream) == PULSELINE_OK);

  std::array<float, 8> frames{};
  std::array<float, 4> result{};
  pulseline_input input{frames.data(), 4, 0, 0};
  pulseline_output output{result.data(), 4, 0};
  CHECK(pulseline_push(stream, &input, 1, &output, 1) == PULSELINE_FAULT);
  CHECK(output.produced == 3);
  CHECK(std::string(pulseline_fault_text(stream)).find("longer than the 3 frames") != std::string::npos);
  pulseline_stream_free(stream);
  pulseline_pipeline_free(pipeline);
}

std::vector<float> result_of(const pulseline::Pipeline& pipeline, const std::vector<float>& samples) {
  std::vector<float> result(samples.size());
  pulseline::Input input{samples.data(), std::ssize(samples) / pipeline.input().frame_size};
  pulseline::Output output{result.data(), std::ssize(result) / pipeline.output().frame_size};
  pulseline::check(pulseline::Stream(pipeline).push(input, output));
  result.resize(output.produced * pipeline.output().frame_size);
  return result;
}

TEST_CASE("the options give a bare model any attribute of its op") {
  const std::string path = "tests/compatibility/samples/shaper.onnx";
  const pulseline::Options options{.window = 2,
                                   .files = {{"w.txt", "0 1\n0 0\n"}},
                                   .model = R"({"weights": {"w": "w.txt"}, "output_axis": 2})"};
  const std::vector<float> result = result_of(pulseline::Pipeline::load(path, options), {1, 9, 2, 9, 3, 9});
  REQUIRE(result.size() == 2);
  CHECK(result[1] == doctest::Approx(std::tanh(2)));

  CHECK_THROWS_WITH_AS(pulseline::Pipeline::load(path, {.model = R"({"windw": 2})"}),
                       doctest::Contains("did you mean 'window'"), pulseline::Error);
}

TEST_CASE("quantize in the options narrows the weights") {
  const std::string text =
      R"({"inputs": {"x": {"channels": 32}}, "nodes": [{"op": "conv", "weights": {"shape": [32, 32, 1]}}]})";
  std::vector<float> frame;
  for (int i = 0; i < 32; ++i) frame.push_back(std::sin(static_cast<float>(i)));
  const std::vector<float> exact = result_of(pulseline::Pipeline::load_memory("p.json", text), frame);
  for (const char* kind : {"float16", "int8"}) {
    const std::vector<float> narrow =
        result_of(pulseline::Pipeline::load_memory("p.json", text, {.quantize = kind}), frame);
    REQUIRE(narrow.size() == 32);
    CHECK(narrow != exact);
    for (int i = 0; i < 32; ++i) CHECK(std::abs(narrow[i] - exact[i]) < 0.05);
  }
}

}  // namespace
