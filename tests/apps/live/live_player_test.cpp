#include "apps/live/live_player.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cmath>
#include <thread>

#include "config/json/pipeline_file.h"
#include "support/signals.h"

namespace pl::test {
namespace {

constexpr CardFormat kCard{.rate = 8000, .block = 48, .inputs = 1, .outputs = 2};
constexpr Frames kFade = 160;

constexpr std::string_view kEcho =
    R"({"op": "conv", "weights": [[[0.5, 1]]], "dilation": 700, "padding": "causal"})";
constexpr std::string_view kInvert = R"({"op": "mul", "value": -1})";
constexpr std::string_view kCentred =
    R"({"op": "conv", "weights": [[[0, 1, 0]]], "dilation": 30, "padding": [30, 30]})";

LivePlan plan_from(std::string_view json, bool prints) {
  LiveGraph live{.plays = true, .prints = prints};
  const LoadOptions options;
  Files files(options);
  live.facts.fingerprints = read_pipeline(json, ".", options, files, live.graph).fingerprints;
  return plan_for_card(live, kCard);
}

/// The last node is played. With a `height`, the input's peaks are printed too.
LivePlan plan_of(std::string_view nodes, double rate = kCard.rate, std::optional<double> height = {}) {
  const std::string peaks =
      fmt::format(R"(, {{"name": "p", "op": "peaks", "inputs": ["x"], "height": {}}})", height.value_or(0));
  const std::string json = fmt::format(
      R"({{"version": 1, "inputs": {{"x": {{"channels": 1, "rate": {}}}}},
           "nodes": [{}, {{"name": "y", "op": "mul", "value": 1}}{}], "outputs": {{"y": "y"{}}}}})",
      rate, nodes, height ? peaks : "", height ? R"(, "p": "p")" : "");
  return plan_from(json, /*prints=*/height.has_value());
}

float tone(Frames t) { return static_cast<float>(0.5 * std::sin(0.02 * static_cast<double>(t))); }

/// Stands in for a card that records a tone, and counts what its callback allocates.
struct Rig {
  explicit Rig(LivePlan live) : player(std::move(live), kCard) {}

  void play(Index blocks) {
    float input[kCard.block];
    float left[kCard.block];
    float right[kCard.block];
    const float* const inputs[] = {input};
    float* const outputs[] = {left, right};
    for (; blocks > 0; --blocks) {
      for (Frames t = 0; t < kCard.block; ++t) input[t] = tone(std::ssize(heard) + t);
      const std::int64_t before = allocation_count();
      player.process(inputs, outputs);
      allocations += allocation_count() - before;
      heard.insert(heard.end(), std::begin(right), std::end(right));
    }
  }

  /// Plays the one block in which the state is handed over.
  void replace(LivePlan live) {
    player.replace(std::move(live));
    play(1);
    player.continue_reload();
  }

  LivePlayer player;
  std::vector<float> heard;
  std::int64_t allocations = 0;
};

std::vector<float> heard_alone(LivePlan live, Index blocks) {
  Rig rig(std::move(live));
  rig.play(blocks);
  return rig.heard;
}

}  // namespace

TEST_CASE("a live reload fades from one plan's own sound to the other's, and the callback never allocates") {
  struct Case {
    std::string_view name;
    LivePlan before;
    LivePlan after;
    bool overlaps;
  };
  const Case cases[] = {
      {"the same delay, and a longer memory", plan_of(kInvert), plan_of(kEcho), true},
      {"a longer delay", plan_of(kEcho), plan_of(kCentred), false},
      {"a shorter delay", plan_of(kCentred), plan_of(kInvert), false},
      {"another rate", plan_of(kEcho), plan_of(kEcho, 11025), false},
      {"resampled, with events", plan_of(kInvert, 6000, 0.4), plan_of(kEcho, 6000, 0.3), true},
  };
  for (const Case& c : cases) {
    CAPTURE(c.name);
    Rig rig(c.before);
    rig.play(200);
    rig.replace(c.after);
    rig.play(99);
    CHECK(rig.allocations == 0);
    rig.player.collect();
    CHECK_FALSE(rig.player.is_changing());

    const std::vector<float> before = heard_alone(c.before, 300);
    const std::vector<float> after = heard_alone(c.after, 300);
    // Both plans first run side by side for as long as either delays its results.
    const Frames first_change =
        std::mismatch(before.begin(), before.end(), rig.heard.begin()).first - before.begin();
    const Frames start = first_change / kCard.block * kCard.block;
    CHECK(start >= 201 * kCard.block);
    CHECK(start <= 204 * kCard.block);
    const Frames end = start + (c.overlaps ? 1 : 2) * kFade;
    CHECK(std::equal(before.begin(), before.begin() + start, rig.heard.begin()));
    CHECK(std::equal(after.begin() + end, after.end(), rig.heard.begin() + end));
    double worst = 0;
    for (Frames t = start; t < end; ++t) {
      const auto weight = [&](Frames from, Frames length) {
        return std::clamp(static_cast<double>(t - from + 1) / static_cast<double>(length + 1), 0.0, 1.0);
      };
      const double wanted = (1 - weight(start, c.overlaps ? kFade : kFade - 1)) * before[t] +
                            weight(end - kFade, kFade) * after[t];
      worst = std::max(worst, std::abs(rig.heard[t] - wanted));
    }
    CHECK(worst < 1e-6);
  }
}

TEST_CASE("printed frames carry on across a live reload, with none lost or repeated") {
  Rig rig(plan_of(kInvert, kCard.rate, 0.4));
  Frames next = 0;
  std::vector<Frames> peaks;
  const auto read = [&](const std::vector<Printout>& printouts) {
    for (const Printout& printout : printouts) {
      CHECK(printout.first == next);
      for (Frames t = 0; t < printout.count; ++t, ++next) {
        if (const auto event = read_event(&printout.samples[t * kEventFrameSize], next))
          peaks.push_back(event->start);
      }
    }
  };
  for (const std::string_view nodes : {kCentred, kEcho, kInvert}) {
    rig.play(150);
    rig.replace(plan_of(nodes, kCard.rate, 0.3));
    rig.play(10);
    read(rig.player.collect());
  }
  read(rig.player.finish());

  std::vector<Frames> wanted;
  for (Frames t = 1; t + 1 < std::ssize(rig.heard); ++t) {
    if (tone(t) > tone(t - 1) && tone(t) > tone(t + 1)) wanted.push_back(t);
  }
  CHECK(peaks == wanted);
  CHECK(rig.allocations == 0);
}

TEST_CASE("a live reload keeps the state of the nodes before the edit") {
  const std::string mean = R"({"op": "abs"}, {"op": "moving_mean", "seconds": 60}, )";
  for (const double rate : {kCard.rate, 6000.0}) {
    CAPTURE(rate);
    const LivePlan after = plan_of(mean + std::string(kInvert), rate);
    Rig rig(plan_of(mean + R"({"op": "mul", "value": 2})", rate));
    rig.play(500);
    rig.replace(after);
    rig.play(19);
    rig.player.collect();
    CHECK_FALSE(rig.player.is_changing());
    const std::vector<float> alone = heard_alone(after, 520);
    CHECK(std::equal(alone.end() - 5 * kCard.block, alone.end(), rig.heard.end() - 5 * kCard.block));
    CHECK(rig.allocations == 0);
  }
}

TEST_CASE("a segment that is open during a live reload keeps its start") {
  const auto detector = [](double gap) {
    return plan_from(fmt::format(R"({{"inputs": {{"x": {{"channels": 1, "rate": 8000}}}},
        "nodes": [{{"name": "y", "op": "add", "value": 1}}, {{"name": "p", "op": "segments", "on": 1.4, "off": 0.1, "min_gap": {}}}],
        "outputs": {{"y": "y", "p": "p"}}}})",
                                 gap),
                     /*prints=*/true);
  };
  Rig rig(detector(0.1));
  rig.play(500);
  rig.replace(detector(0.2));
  rig.play(19);
  std::vector<Frames> starts;
  for (const Printout& printout : rig.player.finish()) {
    for (Frames t = 0; t < printout.count; ++t) {
      if (const auto event = read_event(&printout.samples[t * kEventFrameSize], printout.first + t))
        starts.push_back(event->start);
    }
  }
  CHECK(starts == std::vector<Frames>{47});  // 0.5 sin(0.02 t) first passes 0.4 there.
}

TEST_CASE("plans are replaced while another thread calls back") {
  const LivePlan plans[] = {plan_of(kEcho, kCard.rate, 0.4), plan_of(kCentred, kCard.rate, 0.4)};
  Rig rig(plans[0]);
  // The card runs ahead by only so much, as a real one would, however the threads are scheduled.
  std::atomic<Frames> allowed = 0;
  std::jthread card([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) rig.player.position() < allowed ? rig.play(1) : std::this_thread::yield();
  });
  for (Index reload = 1; reload <= 9; ++reload) {
    allowed = rig.player.position() + 100 * kCard.block;
    rig.player.replace(plans[reload % 2]);
    for (; rig.player.is_changing(); rig.player.collect()) {
      allowed = rig.player.position() + 100 * kCard.block;
      rig.player.continue_reload();
      std::this_thread::yield();
    }
  }
  card.request_stop();
  card.join();
  rig.play(1);
  const std::vector<float> alone = heard_alone(plans[1], std::ssize(rig.heard) / kCard.block);
  CHECK(std::equal(alone.end() - kCard.block, alone.end(), rig.heard.end() - kCard.block));
  CHECK(rig.allocations == 0);
}

TEST_CASE("a pipeline that blows up plays silence, with a warning") {
  Rig rig(plan_of(R"({"op": "mul", "value": 1e30}, {"op": "mul", "value": 1e30})"));
  rig.play(2);
  CHECK(rig.heard == std::vector<float>(2 * kCard.block));
  rig.player.finish();
  CHECK(rig.player.take_warnings() ==
        std::vector<std::string>{"95 samples of the output are NaN or infinite"});
}

TEST_CASE("a ring's reader learns that it was overtaken") {
  FrameRing ring(1, 4);
  const float samples[] = {1, 2, 3};
  const float* const channels[] = {samples};
  ring.write(channels, 3);
  ring.write(channels, 3);
  std::vector<float> found(4);
  CHECK_FALSE(ring.read(1, 4, found.data()));
  CHECK(ring.read(2, 4, found.data()));
  CHECK(found == std::vector<float>{3, 1, 2, 3});
}

}  // namespace pl::test
