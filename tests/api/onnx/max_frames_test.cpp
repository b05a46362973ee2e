#include <doctest/doctest.h>
#include <pulseline/pulseline.h>

#include <array>
#include <string>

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

}  // namespace
