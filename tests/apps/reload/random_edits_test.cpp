// Random pipelines get random edits in the middle of a signal. Past the changeover, the result must be that
// of the new plan run from the start.

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "apps/reload/reload_rules.h"
#include "apps/reload/reloadable_stream.h"
#include "pulse/run/clips.h"
#include "pulse/run/state_file.h"
#include "support/signals.h"

namespace pl::test {
namespace {

using Nodes = std::vector<std::string>;
using PlanPtr = std::shared_ptr<const Plan>;

constexpr Frames kSignalFrames = 9000;

std::string random_taps(Random& random, Index count) {
  std::vector<double> taps;
  while (std::ssize(taps) < count) taps.push_back(random.number() / std::sqrt(static_cast<double>(count)));
  return fmt::format("[{}]", fmt::join(taps, ","));
}

/// It has no recurrent state and no lookahead, so it may be added to any pipeline.
std::string stateless_node(Random& random) {
  return random.pick<std::string>(
      {R"("op": "tanh")", R"("op": "mul", "value": "$g")",
       fmt::format(R"("op": "mul", "value": {})", 1.5 + random.number()),
       fmt::format(R"("op": "add", "value": {})", random.number()),
       fmt::format(R"("op": "delay", "frames": {})", random.between(1, 1500)),
       fmt::format(R"("op": "fir", "taps": {})", random_taps(random, random.between(2, 300))),
       fmt::format(R"("op": "conv", "weights": [[{}]], "dilation": {}, "padding": "causal")",
                   random_taps(random, 3), random.between(1, 40))});
}

/// Its state fades within the input that a stream keeps.
std::string forgetful_node(Random& random) {
  return random.pick<std::string>(
      {fmt::format(R"("op": "iir", "type": "lowpass", "order": 2, "frequency": {})", random.between(5, 30)),
       fmt::format(R"("op": "moving_max", "size": {})", random.between(2, 50))});
}

/// Its state reaches back far beyond that, so only carrying it over gives the right result.
std::string lasting_node(Random& random) {
  return random.pick<std::string>(
      {fmt::format(R"("op": "moving_mean", "size": {})", random.between(2000, 6000)),
       fmt::format(R"("op": "moving_median", "size": {})", 2 * random.between(1000, 2000) + 1),
       R"("op": "envelope", "attack": 20, "release": 100)",
       R"("op": "iir", "type": "lowpass", "order": 1, "frequency": 0.003)"});
}

/// It changes the rate or the lookahead, so no edit may touch it.
std::string timing_node(Random& random) {
  return random.pick<std::string>(
      {fmt::format(R"("op": "conv", "weights": [[{}]], "padding": [2, 2])", random_taps(random, 5)),
       fmt::format(R"("op": "conv", "weights": [[{}]], "stride": {}, "padding": "causal")",
                   random_taps(random, 4), random.between(1, 2)),
       R"("op": "resample", "rate": 150)"});
}

/// A chain, with a branch from `fork` that joins it again at the end. Each name begins with `prefix`.
std::string pipeline_text(const Nodes& nodes, Index fork, double gain, std::string_view prefix) {
  std::string text = fmt::format(
      R"({{"inputs": {{"x": {{"channels": 1, "rate": 100}}}}, "parameters": {{"g": 1, "last": {}}}, "nodes": [)",
      gain);
  for (std::size_t i = 0; i < nodes.size(); ++i)
    text += fmt::format(R"({{"name": "{}{}", {}}},)", prefix, i, nodes[i]);
  return text +
         fmt::format(
             R"({{"op": "add", "inputs": ["{0}{1}", "{0}{2}"]}}, {{"op": "mul", "value": "$last"}}]}})",
             prefix, fork, nodes.size() - 1);
}

PlanPtr plan_text(const std::string& text, Frames pulse) {
  LoadOptions options;
  options.pulse = pulse;
  options.files["p.json"] = text;
  return load_pipeline("p.json", options).plan;
}

struct Edit {
  std::string before;
  std::string after;
};

Edit random_edit(Random& random) {
  Nodes nodes;
  if (random.one_in(2)) nodes.push_back(stateless_node(random));
  if (random.one_in(2)) nodes.push_back(timing_node(random));
  for (Index count = random.between(1, 3); count > 0; --count)
    nodes.push_back(random.one_in(3) ? stateless_node(random) : lasting_node(random));
  const Index fork = std::ssize(nodes) - 1;
  const auto editable_node = [&] {
    return random.one_in(4) ? forgetful_node(random) : stateless_node(random);
  };
  for (Index count = random.between(1, 2); count > 0; --count) nodes.push_back(editable_node());

  Nodes edited = nodes;
  const auto place = edited.begin() + random.between(fork + 1, std::ssize(nodes) - 1);
  double gain = 1;
  switch (random.between(0, 3)) {
    case 0: *place = editable_node(); break;
    case 1: edited.insert(place, editable_node()); break;
    case 2: edited.erase(place); break;
    default: gain = 2;
  }
  return {pipeline_text(nodes, fork, 1, "a"),
          pipeline_text(edited, fork, gain, random.one_in(2) ? "a" : "b")};
}

/// A ramp of `g` that begins at `frame`.
struct GainChange {
  Frames frame;
  Frames ramp;
  static constexpr double kValue = 0.25;
};

Tensor from_the_start(const PlanPtr& plan, const Tensor& signal, const GainChange& change) {
  QueuedStream stream(plan);
  const auto is_g = [](const GraphParameter& parameter) { return parameter.name == "g"; };
  const Index g =
      std::find_if(plan->parameters.begin(), plan->parameters.end(), is_g) - plan->parameters.begin();
  return stream_clips(stream, {&signal, 1},
                      [&] {
                        const Frames wait = change.frame - stream.state().position();
                        if (wait == 0) stream.state().set(g, GainChange::kValue, change.ramp);
                        return wait > 0 ? wait : kSignalFrames;
                      })
      .front();
}

/// Does to a stream what the daemon's turns do.
struct Driver {
  void round(Frames frames) {
    stream.begin_round(std::max<Frames>(frames, 64));
    if (stream.position() == change.frame) stream.set("g", GainChange::kValue, change.ramp);
    if (frames > 0)
      stream.write({{FrameBlock::copy_of(signal.data<float>() + stream.position(), sizeof(float), frames)}});
    if (frames == 0) stream.flush();
    std::vector<QueuedStream*> due;
    for (stream.list_due(due); !due.empty(); due.clear(), stream.list_due(due)) {
      for (QueuedStream* const& one : due) {
        Batch batch(one->state().shared_plan());
        QueuedStream::advance_together(batch, {&one, 1});
      }
    }
    if (const auto told = stream.take_changeover()) fade = told->outputs.front();
    const ReloadableStream::Output output = stream.collect().front();
    REQUIRE(output.start == std::ssize(result));
    const auto* values = reinterpret_cast<const float*>(output.frames.data());
    result.insert(result.end(), values, values + output.frames.size());
  }

  void run_to(Frames frame) {
    while (stream.position() < frame) {
      const Frames stop = stream.position() < change.frame ? std::min(frame, change.frame) : frame;
      round(std::min(random.between(1, 300), stop - stream.position()));
    }
  }

  Random& random;
  const Tensor& signal;
  GainChange change;
  ReloadableStream stream;
  std::vector<float> result;
  std::optional<Crossfade> fade;
};

/// The largest difference in frames [from, to), as a fraction of the peak.
double error_between(const std::vector<float>& found, const Tensor& wanted, Frames from, Frames to) {
  double peak = 1e-9;
  double error = 0;
  for (Frames t = from; t < to; ++t) {
    if (std::isnan(found[t] - wanted.at(t))) return INFINITY;  // std::max would pass over it.
    peak = std::max(peak, std::abs(wanted.at(t)));
    error = std::max(error, std::abs(found[t] - wanted.at(t)));
  }
  return error / peak;
}

}  // namespace

TEST_CASE("an edit after the nodes with a long memory gives the new plan's result from the start") {
  for (unsigned seed = 0; seed < 120; ++seed) {
    Random random(seed);
    const Edit edit = random_edit(random);
    const PlanPtr before = plan_text(edit.before, random.between(8, 64));
    const PlanPtr after = plan_text(edit.after, random.between(8, 64));
    if (is_same_pipeline(*before, *after)) continue;
    const bool is_on_disk = random.one_in(3);
    const Frames edited_at = random.one_in(8) ? random.between(1, 100) : random.between(3000, 5000);
    INFO("seed ", seed, ", on disk: ", is_on_disk, ", at ", edited_at, "\n", edit.before, "\n", edit.after);
    REQUIRE(can_follow(*before, *after));

    Tensor signal = random.tensor({kSignalFrames, 1}, DType::Float32);
    for (Frames t = 0; t < kSignalFrames; ++t)
      signal.set(t, signal.at(t) + 3 * std::sin(static_cast<double>(t) / 700));
    // A sensor's dropout, which may span the edit and all the input that is kept.
    const Frames dropout = random.between(1, edited_at);
    const Frames missing = random.one_in(4) ? random.between(0, 3000) : 0;
    for (Frames t = dropout; t < dropout + missing; ++t) signal.set(t, NAN);
    const GainChange change{random.between(0, edited_at + 200), random.between(0, 4000)};
    Driver driver{random, signal, change, ReloadableStream(before)};
    driver.run_to(edited_at);
    SavedState saved = decode_state(encode_state(driver.stream.save()));
    if (is_on_disk) {
      driver.stream = ReloadableStream(after, std::move(saved));
      while (!driver.stream.warm_up(/*seconds=*/0)) continue;
    } else {
      driver.stream.expect_successor(after);
      auto successor = std::make_unique<ResumableStream>(after, std::move(saved));
      while (!successor->warm_up(/*seconds=*/0)) continue;
      driver.run_to(edited_at + random.between(0, 400));
      driver.stream.adopt(std::move(successor));
    }
    driver.run_to(kSignalFrames);
    while (!driver.stream.is_finished()) driver.round(0);

    const Tensor wanted = from_the_start(after, signal, change);
    REQUIRE(std::ssize(driver.result) == wanted.size());
    CHECK(driver.stream.current().non_finite_count() == missing);
    REQUIRE(driver.fade.has_value());
    const Crossfade fade = driver.fade.value_or(Crossfade{});
    CHECK(fade.end < wanted.size());
    CHECK(error_between(driver.result, from_the_start(before, signal, change), 0, fade.start) == 0);
    CHECK(error_between(driver.result, wanted, fade.end, wanted.size()) < 2e-5);
  }
}

}  // namespace pl::test
