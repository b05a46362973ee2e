// The shared library, through the headers that users get.

#include <doctest/doctest.h>

#include <atomic>
#include <cmath>
#include <numeric>
#include <pulseline/pulseline.hpp>
#include <thread>

#include "support/signals.h"

namespace pulseline {
namespace {

using Samples = std::vector<float>;

/// y[t] = gain * (x[t - 1] + 10 x[t] + 100 x[t + 1])
constexpr std::string_view kCentred = R"({
  "pulse": 4, "parameters": {"gain": 1}, "inputs": {"in": {"channels": 1, "rate": 8000}},
  "nodes": [{"op": "conv", "weights": [[[1, 10, 100]]], "padding": 1}, {"name": "out", "op": "mul", "value": "$gain"}]
})";

Pipeline centred(const Options& options = {}) {
  return Pipeline::load_memory("centred.json", kCentred, options);
}

Samples push(Stream& stream, const Samples& signal, bool last = false) {
  Samples result(signal.size() + 8);
  Input input{signal.data(), std::ssize(signal), last};
  Output output{result.data(), std::ssize(result)};
  CHECK(stream.push(input, output) == (last ? PULSELINE_FINISHED : PULSELINE_OK));
  CHECK(input.consumed == input.frames);
  result.resize(output.produced);
  return result;
}

TEST_CASE("a pipeline tells its shapes, rates, delay and memory") {
  const Pipeline pipeline = centred({.pulse = 16});
  CHECK(pipeline.info().pulse == 16);
  CHECK(pipeline.info().dtype == PULSELINE_FLOAT32);
  CHECK(pipeline.info().stream_bytes > 0);
  REQUIRE(pipeline.info().parameter_count == 1);
  CHECK(std::string(pipeline.info().parameters[0]->name) == "gain");
  CHECK(std::string(pipeline.input().name) == "in");
  const Port& output = pipeline.output();
  CHECK(std::string(output.name) == "out");
  CHECK(std::vector(output.shape, output.shape + output.rank) == std::vector<std::int64_t>{1});
  CHECK(output.rate == 8000);
  CHECK(output.lookahead == 1);
  CHECK(output.delay == 1);
  CHECK(centred({.rate = 16000, .resample = true}).output().down == 2);
}

TEST_CASE("a refusal names the place, the cause and the remedy") {
  CHECK_THROWS_WITH_AS(centred({.outputs = {"oot"}}),
                       "centred.json: there is no output 'oot'; did you mean 'out'?", Error);
  CHECK_THROWS_WITH_AS(Pipeline::load("missing.json"), doctest::Contains("missing.json: "), Error);
  CHECK_THROWS_WITH_AS(centred({.pulse = -1}), doctest::Contains("the pulse is -1"), Error);
  CHECK_THROWS_WITH_AS(centred({.rate = NAN}), doctest::Contains("the rate is nan"), Error);
  CHECK_THROWS_WITH_AS(PacedStream(centred(), 0), doctest::Contains("the block is 0 frames"), Error);
}

TEST_CASE("limits hold for the load that sets them") {
  pulseline_options options = PULSELINE_OPTIONS_INIT;
  pulseline_pipeline* pipeline = nullptr;
  const auto load = [&](const char* limits) {
    options.limits = limits;
    return pulseline_load_memory("a.json", kCentred.data(), kCentred.size(), &options, &pipeline);
  };
  CHECK(load("nodes=1K,file_size=8") == PULSELINE_REFUSED);
  CHECK(std::string(pulseline_status_text(PULSELINE_REFUSED)).find("'file_size' is 8") != std::string::npos);
  CHECK(load("size=8") == PULSELINE_REFUSED);
  CHECK(load(nullptr) == PULSELINE_OK);
  pulseline_pipeline_free(pipeline);
}

TEST_CASE("a state file is held to the pipeline's limit") {
  Stream stream(centred({.limits = "file_size=4K"}));
  CHECK_THROWS_WITH_AS(stream.restore_file("/dev/zero"), doctest::Contains("'file_size' is 4K"), Error);
}

TEST_CASE("options from a newer header serve as long as the new ones are left alone") {
  struct {
    pulseline_options known = PULSELINE_OPTIONS_INIT;
    std::int64_t added = 0;
  } options;
  options.known.struct_size = sizeof(options);
  pulseline_pipeline* pipeline = nullptr;
  const auto load = [&] {
    return pulseline_load_memory("a.json", kCentred.data(), kCentred.size(), &options.known, &pipeline);
  };
  CHECK(load() == PULSELINE_OK);
  pulseline_pipeline_free(pipeline);
  options.added = 1;
  CHECK(load() == PULSELINE_REFUSED);
  CHECK(pipeline == nullptr);
  options.known = {};
  CHECK(std::string(pulseline_status_text(load())).find("PULSELINE_OPTIONS_INIT") != std::string::npos);
}

TEST_CASE("a stream outlives its pipeline, and pushes, flushes and resets") {
  Stream stream(centred());
  for (int round = 0; round < 2; ++round) {
    CHECK(push(stream, {1, 2, NAN}) == Samples{210, 21});
    CHECK(stream.position() == 3);
    CHECK(stream.produced() == 2);
    CHECK(stream.non_finite_count() == 1);
    float tail = 0;
    Output none{};
    Output output{&tail, 1};
    CHECK(stream.flush(none) == PULSELINE_OK);
    CHECK(stream.flush(output) == PULSELINE_FINISHED);
    CHECK(tail == 2);
    stream.reset();
  }
}

TEST_CASE("a bad call is a status, and changes nothing") {
  const Pipeline pipeline = centred();
  Stream stream(pipeline);
  PacedStream paced(pipeline, 1);
  float sample = 1;
  float* buffer = &sample;
  Input good{&sample, 1};
  Input negative{&sample, -1};
  Input null{nullptr, 1};
  Output output{&sample, 1};
  for (const Status status : {
           stream.push(negative, output),
           stream.push(null, output),
           stream.push(&good, 1, &output, 0),
           stream.flush(nullptr, 1),
           stream.set("gain", INFINITY),
           stream.set("gain", 1, -1),
           pulseline_push(nullptr, &good, 1, &output, 1),
           pulseline_push(paced.handle(), &good, 1, &output, 1),
           pulseline_process(stream.handle(), &buffer, 1, &buffer, 1, 1),
           paced.process(nullptr, buffer, 1),
           paced.process_planar(&buffer, 1, &buffer, 0, 1),
           paced.process(buffer, buffer, -1),
       }) {
    CHECK(status == PULSELINE_BAD_CALL);
  }
  CHECK(stream.set("gian", 1) == PULSELINE_UNKNOWN_NAME);
  CHECK(stream.position() + paced.position() == 0);
}

TEST_CASE("process gives the delayed result, interleaved or planar, and allocates nothing") {
  const Pipeline swap =
      Pipeline::load_memory("swap.json", R"({"dtype": "float64", "inputs": {"x": {"channels": 2}},
      "nodes": [{"op": "conv", "weights": [[[0, 0], [0, 1]], [[0, 1], [0, 0]]], "padding": [0, 1]}]})");
  PacedStream stream(swap, 1);
  CHECK(stream.delay() == 1);
  Samples both{1, 10, 2, 20, 3, 30};
  Samples left{4, 5};
  Samples right{40, 50};
  float* const channels[] = {left.data(), right.data()};

  const std::int64_t before = pl::test::allocation_count();
  const Status first = stream.process(both.data(), both.data(), 3);
  const Status second = stream.process_planar(channels, 2, channels, 2, 2);
  stream.reset();
  CHECK(pl::test::allocation_count() == before);
  CHECK((first == PULSELINE_OK && second == PULSELINE_OK));
  CHECK(both == Samples{0, 0, 20, 2, 30, 3});
  CHECK(left == Samples{40, 50});
  CHECK(right == Samples{4, 5});
}

TEST_CASE("a batch gives each stream what it would get alone") {
  constexpr std::size_t kStreams = 70;
  const Pipeline pipeline = centred();
  Samples signal(2000);
  std::iota(signal.begin(), signal.end(), 0.0F);
  std::vector<Stream> streams;
  std::vector<Samples> results(kStreams, Samples(signal.size()));
  std::vector<Input> inputs(kStreams);
  std::vector<Output> outputs(kStreams);
  std::vector<BatchItem> items;
  for (std::size_t i = 0; i < kStreams; ++i) {
    inputs[i] = {signal.data(), static_cast<std::int64_t>(1 + 27 * i)};
    outputs[i] = {results[i].data(), std::ssize(signal)};
    items.push_back({streams.emplace_back(pipeline).handle(), &inputs[i], 1, &outputs[i], 1});
  }
  Batch batch(pipeline);
  std::vector<BatchItem> twice{items[0], items[0]};
  CHECK(batch.push(twice.data(), 2) == PULSELINE_BAD_CALL);
  CHECK(Batch(centred()).push(items.data(), 1) == PULSELINE_BAD_CALL);

  const std::int64_t before = pl::test::allocation_count();
  batch.push(items.data(), kStreams);
  for (std::size_t i = 0; i < kStreams; ++i) {
    outputs[i] = {results[i].data() + outputs[i].produced, 1};
    items[i].inputs = nullptr;
  }
  batch.push(items.data(), kStreams);
  CHECK(pl::test::allocation_count() == before);
  for (std::size_t i = 0; i < kStreams; ++i) {
    CHECK(items[i].status == PULSELINE_FINISHED);
    Stream alone(pipeline);
    results[i].resize(streams[i].produced());
    CHECK(results[i] == push(alone, {signal.begin(), signal.begin() + inputs[i].frames}, true));
  }
}

TEST_CASE("saved state carries a signal and its parameters to another pulse, and damage is refused") {
  Stream first(centred());
  first.set("gain", 2);
  CHECK(push(first, {1, 2, 3}) == Samples{420, 642});
  std::string state = first.save();
  Stream second(centred({.pulse = 1}));
  second.restore(state);
  CHECK(second.get("gain") == 2);

  state[state.size() / 2] ^= 1;
  CHECK_THROWS_AS(second.restore(state), Error);
  CHECK_THROWS_WITH_AS(second.restore_file("missing.state"), doctest::Contains("missing.state: "), Error);
  CHECK_THROWS_AS(second.save_file("missing/folder/x.state"), Error);
  CHECK(push(second, {4}, true) == Samples{864, 86});
  CHECK_THROWS_AS(second.save(), Error);
}

TEST_CASE("a parameter has its declared range and unit") {
  const Pipeline pipeline = Pipeline::load_memory("gain.json", R"({
      "parameters": {"bass": {"value": 0, "min": -12, "max": 6, "unit": "dB"}, "gain": 1},
      "inputs": {"x": {"channels": 1}}, "nodes": [{"op": "mul", "value": "$gain"}]})");
  REQUIRE(pipeline.info().parameter_count == 2);
  CHECK(pipeline.parameter(0).min == -12);
  CHECK(pipeline.parameter(0).max == 6);
  CHECK(pipeline.parameter(0).unit == std::string("dB"));
  CHECK(pipeline.parameter(1).min == -INFINITY);
  CHECK(pipeline.parameter(1).max == INFINITY);
  CHECK(pipeline.parameter(1).unit == std::string());
}

TEST_CASE("events are read from their frames") {
  const Pipeline pipeline = Pipeline::load_memory(
      "a.json",
      R"({"inputs": {"x": {"channels": 1, "rate": 10}}, "nodes": [{"op": "segments", "on": 0.5}]})");
  const Samples signal{0, 0, 1, 3, 1, 0, 0, 0};
  Samples frames((signal.size() + 1) * pipeline.output().frame_size);
  Input input{signal.data(), std::ssize(signal), true};
  Output output{frames.data(), std::ssize(signal) + 1};
  CHECK(Stream(pipeline).push(input, output) == PULSELINE_FINISHED);
  std::vector<std::int64_t> bounds;
  for (std::int64_t t = 0; t < output.produced; ++t) {
    if (const auto event = read_event(pipeline.output(), &frames[t * pipeline.output().frame_size], t))
      bounds.insert(bounds.end(), {event->start, event->end});
  }
  CHECK(bounds == std::vector<std::int64_t>{2, 5});
}

TEST_CASE("a segment is active in its own channel, from its min_duration to its end") {
  Stream stream(Pipeline::load_memory("a.json", R"({"pulse": 1, "inputs": {"x": {"channels": 2, "rate": 10}},
      "nodes": [{"op": "segments", "on": 0.5, "min_duration": 0.2}]})"));
  pulseline_event segment{};
  const auto is_active_after = [&](float second_channel) {
    const Samples frame{0, second_channel};
    Samples result(64);
    Input input{frame.data(), 1, false};
    Output output{result.data(), 2};
    REQUIRE(stream.push(input, output) == PULSELINE_OK);
    return pulseline_active(stream.handle(), 0, 1, &segment) != 0;
  };
  CHECK_FALSE(is_active_after(0));
  CHECK_FALSE(is_active_after(1));
  CHECK(is_active_after(3));
  CHECK(is_active_after(2));
  CHECK(segment.start == 1);
  CHECK(segment.end == 4);
  CHECK(segment.value == 3);
  CHECK(pulseline_active(stream.handle(), 0, 1, nullptr) != 0);
  for (const std::int64_t channel : {-1, 0, 2})
    CHECK(pulseline_active(stream.handle(), 0, channel, &segment) == 0);
  CHECK(pulseline_active(stream.handle(), 1, 1, &segment) == 0);
  CHECK(pulseline_active(nullptr, 0, 1, &segment) == 0);
  CHECK_FALSE(is_active_after(0));
}

TEST_CASE("threads: a parameter that another thread sets changes at the frame that is reported") {
  constexpr int kChanges = 40;
  constexpr std::int64_t kBlock = 4;
  const Pipeline pipeline = Pipeline::load_memory("gain.json", R"({"parameters": {"gain": 0},
      "inputs": {"x": {"channels": 1}}, "nodes": [{"op": "mul", "value": "$gain"}]})");
  PacedStream stream(pipeline, kBlock);
  std::vector<std::int64_t> reported;
  std::atomic<bool> is_done = false;
  std::thread knob([&] {
    for (int value = 1; value <= kChanges; ++value) {
      // A change that is overtaken at once must not tear the one that follows.
      stream.set("gain", value - 1, 1000);
      stream.set("gain", value);
      std::optional<std::int64_t> frame;
      while (!(frame = stream.changed_at("gain"))) std::this_thread::yield();
      reported.push_back(*frame);
    }
    is_done = true;
  });

  std::vector<std::int64_t> heard;
  const Samples ones(kBlock, 1);
  for (Samples block(kBlock); !is_done; std::this_thread::yield()) {
    stream.process(ones.data(), block.data(), kBlock);
    for (std::int64_t t = 0; t < kBlock; ++t) {
      if (block[t] > static_cast<float>(heard.size())) heard.push_back(stream.position() - kBlock + t);
    }
  }
  knob.join();
  CHECK(heard == reported);
}

TEST_CASE("threads: streams of one pipeline run at once, and each thread has its own error text") {
  const Pipeline pipeline = centred();
  std::atomic<int> right = 0;
  std::vector<std::thread> threads;
  for (int i = 1; i <= 4; ++i) {
    threads.emplace_back([&, i] {
      const std::string path = "missing" + std::to_string(i);
      Stream stream(pipeline);
      Samples samples(5000, static_cast<float>(i));
      Input input{samples.data(), std::ssize(samples), true};
      Output output{samples.data(), std::ssize(samples)};
      const Status refusal = pulseline_restore_file(stream.handle(), path.c_str());
      right += stream.push(input, output) == PULSELINE_FINISHED &&
               samples[4000] == static_cast<float>(111 * i) &&
               std::string_view(pulseline_status_text(refusal)).starts_with(path);
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(right == 4);
}

}  // namespace
}  // namespace pulseline
