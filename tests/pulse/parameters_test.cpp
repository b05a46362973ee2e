#include <doctest/doctest.h>

#include <atomic>
#include <thread>

#include "pulse/run/stream.h"
#include "support/signals.h"

namespace pl::test {
namespace {

Pipeline gain_pipeline() {
  return plan_pipeline(graph_of(R"({"parameters": {"gain": 2}, "inputs": {"x": {"channels": 1}},
                                    "nodes": [{"op": "mul", "value": "$gain"}]})"),
                       4);
}

/// What `frames` ones become.
std::vector<float> push_ones(Stream& stream, Frames frames) {
  const std::vector<float> ones(frames, 1);
  std::vector<float> result(frames + stream.plan().pulse);
  InputChunk input{ones.data(), frames};
  OutputChunk output{result.data(), std::ssize(result)};
  stream.push({&input, 1}, {&output, 1});
  result.resize(output.produced);
  return result;
}

TEST_CASE("a change begins with the next push, and says at which frame") {
  Stream stream(gain_pipeline().plan);
  StreamState& state = stream.state();
  CHECK(push_ones(stream, 3) == std::vector<float>{2, 2, 2});

  const std::int64_t allocations = allocation_count();
  const bool is_set = state.set(0, 6, 4);
  const std::int64_t allocated = allocation_count() - allocations;
  CHECK(is_set);
  CHECK(allocated == 0);
  CHECK(!state.changed_at(0));
  CHECK(push_ones(stream, 2) == std::vector<float>{3, 4});
  CHECK(state.changed_at(0) == 3);

  SUBCASE("a ramp ends at its value") { CHECK(push_ones(stream, 3) == std::vector<float>{5, 6, 6}); }
  SUBCASE("a new ramp starts where the old one had got to") {
    state.set(0, 0, 2);
    CHECK(push_ones(stream, 3) == std::vector<float>{2, 0, 0});
  }
  SUBCASE("a reset keeps the value") {
    stream.reset();
    CHECK(state.changed_at(0) == 0);
    CHECK(push_ones(stream, 1) == std::vector<float>{6});
  }
  SUBCASE("saved state keeps a ramp") {
    Stream other(gain_pipeline().plan);
    other.state().restore(state.save());
    CHECK(other.state().parameter(0) == 6);
    CHECK(push_ones(other, 3) == std::vector<float>{5, 6, 6});
  }
  SUBCASE("saved state keeps a change that was still waiting") {
    state.set(0, -1);
    Stream other(gain_pipeline().plan);
    other.state().restore(state.save());
    CHECK(push_ones(other, 1) == std::vector<float>{-1});
  }
  SUBCASE("what is not a value is ignored") {
    CHECK(!state.set(0, NAN));
    CHECK(!state.set(1, 0));
    CHECK(!state.set(0, 0, -1));
    CHECK(push_ones(stream, 1) == std::vector<float>{5});
  }
}

TEST_CASE("changes from another thread take effect at the frames that are reported") {
  constexpr int kChanges = 200;
  Stream stream(gain_pipeline().plan);
  std::vector<Frames> reported;
  std::atomic<bool> is_done = false;
  std::thread control([&] {
    for (int i = 0; i < kChanges; ++i) {
      stream.state().set(0, 10 + i);
      while (!stream.state().changed_at(0)) std::this_thread::yield();
      reported.push_back(*stream.state().changed_at(0));
    }
    is_done = true;
  });
  std::vector<Frames> seen;
  for (float last = 2; !is_done; std::this_thread::yield()) {
    const float gain = push_ones(stream, 1)[0];
    if (std::exchange(last, gain) != gain) seen.push_back(stream.state().position() - 1);
  }
  control.join();
  CHECK(seen == reported);
}

}  // namespace
}  // namespace pl::test
