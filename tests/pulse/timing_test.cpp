#include <doctest/doctest.h>

#include "pulse/run/stream.h"
#include "pulse/time/length.h"
#include "support/signals.h"

namespace pl::test {
namespace {

std::string chain(std::string_view nodes) {
  return R"({"inputs": {"x": {"channels": 1}}, "nodes": [)" + std::string(nodes) + "]}";
}

TEST_CASE("a window emits each frame as soon as its last tap arrives") {
  struct Case {
    std::string_view name;
    Window window;
    Frames received;
    Frames ready;
  };
  const Case cases[] = {
      {"one short of full", {.taps = 4, .dilation = 2}, 6, 0},
      {"full", {.taps = 4, .dilation = 2}, 7, 1},
      {"padded in front", {.taps = 4, .pad_before = 3}, 2, 2},
      {"cropped in front", {.pad_before = -3}, 5, 2},
      {"a partial stride", {.taps = 2, .stride = 4}, 9, 2},
      {"upsampled", {.upsample = 3}, 2, 6},
      {"three for every two", {.stride = 2, .upsample = 3}, 3, 5},
  };
  for (const Case& c : cases) {
    CAPTURE(c.name);
    CHECK(c.window.ready(c.received) == c.ready);
  }
}

TEST_CASE("length expressions are equal when their values are") {
  const Length t = Length::variable();
  CHECK((t / 2).floor() + (t / 2).ceil() == t);
  CHECK(t.through({.taps = 2, .stride = 2}).through({.taps = 3, .stride = 3}) == (t / 6).floor());
  CHECK((t / 4).floor().of(t * 2 + 1) == (t / 2).floor());
  CHECK(min(t - 3, Length(1000)) == Length(1000));
  CHECK_FALSE((t / 2).floor() * 2 == t);
  CHECK(((t / 4).ceil() * 4 - t).range() == std::pair(0.0, 3.0));
}

TEST_CASE("lookahead and delay are the least that the graph allows") {
  struct Case {
    std::string_view name;
    std::string_view nodes;
    Frames pulse;
    Frames lookahead;
    Frames delay;
  };
  const Case cases[] = {
      {"causal", R"({"op": "conv", "weights": [[[1, 2, 3]]], "padding": "causal"})", 4, 0, 0},
      {"centred", R"({"op": "conv", "weights": [[[1, 2, 3]]], "padding": "same_upper"})", 4, 1, 1},
      {"padded both sides, then trimmed",
       R"({"op": "conv", "weights": [[[1, 2, 3]]], "padding": [2, 2]}, {"op": "crop", "end": 2})", 4, 0, 0},
      {"a pool that the pulse fits", R"({"op": "max_pool", "size": 4})", 8, 3, 0},
      {"a stride beyond the pulse, undone",
       R"({"op": "max_pool", "size": 4}, {"op": "conv_transpose", "weights": [[[1, 1, 1, 1]]], "stride": 4})",
       2, 3, 2},
      {"a mirror at the end only", R"({"op": "pad", "padding": [0, 5], "mode": "reflect"})", 1, 0, 0},
      {"a mirror at the start", R"({"op": "pad", "padding": [5, 0], "mode": "reflect"})", 1, 5, 5},
      {"ten minutes", R"({"op": "conv", "weights": [[[1, 1]]], "dilation": 28800000})", 64, 28800000,
       28800000},
  };
  for (const Case& c : cases) {
    CAPTURE(c.name);
    const Port port = plan_pipeline(graph_of(chain(c.nodes)), c.pulse).plan->outputs[0];
    CHECK(*port.lookahead == c.lookahead);
    CHECK(*port.delay == c.delay);
  }
}

TEST_CASE("a clip too short to reflect is a status") {
  Stream stream(
      plan_pipeline(graph_of(chain(R"({"op": "pad", "padding": [0, 3], "mode": "reflect"})")), 8).plan);
  const float samples[4] = {1, 2, 3, 4};
  float room[32];
  for (const Frames frames : {3, 4}) {
    stream.reset();
    InputChunk input{samples, frames, true};
    OutputChunk output{room, 32};
    CHECK(stream.push({&input, 1}, {&output, 1}) ==
          (frames == 3 ? StreamStatus::TooShort : StreamStatus::Finished));
    CHECK(output.produced == (frames == 3 ? 3 : 7));
  }
}

TEST_CASE("push, flush and reset allocate nothing, and the counter would notice") {
  Stream stream(
      plan_pipeline(
          graph_of(chain(R"({"op": "conv", "weights": [[[1, 2, 3]]], "dilation": 40, "padding": [0, 80]})")),
          8)
          .plan);
  const std::vector<float> samples(100, 1);
  std::vector<float> room(8);
  const std::int64_t before = allocation_count();
  Frames produced = 0;
  for (Frames taken = 0; taken < 100;) {
    InputChunk input{&samples[taken], 100 - taken};
    OutputChunk output{room.data(), 8};
    stream.push({&input, 1}, {&output, 1});
    taken += input.consumed;
    produced += output.produced;
  }
  for (StreamStatus status = StreamStatus::Open; status == StreamStatus::Open;) {
    OutputChunk output{room.data(), 8};
    status = stream.flush({&output, 1});
    produced += output.produced;
  }
  stream.reset();
  const std::int64_t after = allocation_count();
  CHECK(after == before);
  CHECK(produced == 100);
  const Stream another(std::shared_ptr<const Plan>(std::shared_ptr<const Plan>(), &stream.plan()));
  CHECK(allocation_count() > after);
}

TEST_CASE("denormals are flushed within a push, and only there") {
  const Pipeline pipeline = plan_pipeline(graph_of(chain(R"({"op": "mul", "value": 1e-20})")), 1);
  CHECK(streamed(pipeline, {Tensor::filled({1, 1}, 1e-20)})[0].at(0) == 0);
  volatile float tiny = 1e-20F;
  CHECK(tiny * tiny > 0);
}

}  // namespace
}  // namespace pl::test
