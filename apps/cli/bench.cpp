#include <algorithm>
#include <cmath>
#include <numeric>

#include "api/pipeline.h"
#include "api/survey.h"
#include "apps/cli/bench_rig.h"
#include "apps/cli/commands.h"
#include "apps/cli/text_table.h"
#include "apps/io/json_output.h"
#include "apps/io/text.h"
#include "apps/offline/inputs.h"

namespace pl {
namespace {

using Clock = std::chrono::steady_clock;

struct StageTime {
  StageSummary stage;
  double mean_us = 0;
  double share = 0;
  double gflops = 0;
};

/// Times are for one pulse of all the streams.
struct Figures {
  Index threads = 1;
  std::vector<float> sorted_us;
  double mean_us = 0;
  std::optional<double> realtime_factor;
  double gflops = 0;
  std::vector<StageTime> profile;

  double quantile(double fraction) const {
    return sorted_us[static_cast<std::size_t>(std::ceil(fraction * static_cast<double>(sorted_us.size()))) -
                     1];
  }
};

/// The microseconds of each pulse, for `seconds` and in whole `period`s of pulses.
std::vector<float> time_pulses(BenchRig& rig, double seconds, Index period) {
  constexpr Index kMostPulses = Index{1} << 24;
  std::vector<float> times;
  times.reserve(kMostPulses + period);
  const Clock::time_point start = Clock::now();
  Clock::time_point now = start;
  while (std::chrono::duration<double>(now - start).count() < seconds && std::ssize(times) < kMostPulses) {
    for (Index pulse = 0; pulse < period; ++pulse) {
      rig.step();
      const Clock::time_point before = std::exchange(now, Clock::now());
      times.push_back(std::chrono::duration<float, std::micro>(now - before).count());
    }
  }
  return times;
}

/// The pulses after which every output has begun. Until then some steps have nothing to do.
Index start_up_pulses(const Plan& plan) {
  Frames lookahead = 0;
  for (const Port& port : plan.outputs) lookahead = std::max(lookahead, port.lookahead.value_or(0));
  return lookahead / plan.pulse + 1;
}

/// The pulses after which each cache of attention is full, and its cost has stopped rising. One that is
/// larger than any usual band is for all of the past, and would take too long to fill.
Index cache_filling_pulses(const Pipeline& pipeline) {
  constexpr Frames kLongestBand = 4096;
  const std::vector<StageSummary>& stages = pipeline.plan->stages;
  if (std::none_of(stages.begin(), stages.end(),
                   [](const StageSummary& stage) { return stage.op == "attention"; }))
    return 0;
  Frames frames = 0;
  for (const NodeSurvey& node : survey_pipeline(pipeline).nodes) {
    if (node.attention)
      frames =
          std::max(frames, node.ratio.inverse().ceil_of(std::min(node.attention->band.keys(), kLongestBand)));
  }
  return ceil_div(frames, pipeline.plan->pulse);
}

/// The pulses from one frame of the slowest output to the next. A windowed model works in just one of them.
Index period_pulses(const Plan& plan) {
  Frames period = 1;
  for (const Port& port : plan.outputs) {
    if (port.ratio.up > 0) period = std::max(period, port.ratio.inverse().ceil_of(1));
  }
  return ceil_div(period, plan.pulse);
}

double gflops(double macs, Index streams, double microseconds) {
  return microseconds > 0 ? 2 * macs * static_cast<double>(streams) / microseconds / 1e3 : 0;
}

std::vector<StageTime> profile(BenchRig& rig, const Plan& plan, const BenchCommand& command) {
  rig.start_profile();
  const auto pulses = static_cast<double>(time_pulses(rig, command.seconds, period_pulses(plan)).size());
  const std::vector<double> seconds = rig.stage_seconds();
  const double total = std::accumulate(seconds.begin(), seconds.end(), 0.0);
  std::vector<StageTime> times;
  for (std::size_t i = 0; i < seconds.size(); ++i) {
    const double mean_us = 1e6 * seconds[i] / pulses;
    times.push_back({plan.stages[i], mean_us, total > 0 ? seconds[i] / total : 0,
                     gflops(plan.stages[i].macs_per_pulse, command.streams, mean_us)});
  }
  return times;
}

Figures measure(const Pipeline& pipeline, const BenchCommand& command) {
  const std::shared_ptr<const Plan>& plan = pipeline.plan;
  BenchRig rig(plan, command.streams, command.threads);
  for (Index pulse = start_up_pulses(*plan) + cache_filling_pulses(pipeline); pulse > 0; --pulse) rig.step();
  time_pulses(rig, command.seconds / 10, 1);

  Figures figures{.threads = rig.threads(),
                  .sorted_us = time_pulses(rig, command.seconds, period_pulses(*plan))};
  std::vector<float>& times = figures.sorted_us;
  std::sort(times.begin(), times.end());
  figures.mean_us = std::accumulate(times.begin(), times.end(), 0.0) / static_cast<double>(times.size());
  figures.gflops = gflops(plan->macs_per_pulse(), command.streams, figures.mean_us);
  if (const auto rate = plan->inputs.front().rate) {
    figures.realtime_factor = 1e6 * static_cast<double>(plan->pulse) / *rate / figures.mean_us;
  }
  if (command.profile) figures.profile = profile(rig, *plan, command);
  return figures;
}

Json to_json(const Figures& figures, const Plan& plan, Index streams) {
  Json json = {{"pulse", plan.pulse},
               {"streams", streams},
               {"threads", figures.threads},
               {"pulses", figures.sorted_us.size()},
               {"mean_us", figures.mean_us},
               {"median_us", figures.quantile(0.5)},
               {"p99_us", figures.quantile(0.99)},
               {"p999_us", figures.quantile(0.999)},
               {"max_us", figures.quantile(1)},
               {"realtime_factor", or_null(figures.realtime_factor)},
               {"gflops", figures.gflops}};
  for (const StageTime& time : figures.profile) {
    json["profile"].push_back({{"name", time.stage.name},
                               {"op", time.stage.op},
                               {"mean_us", time.mean_us},
                               {"share", time.share},
                               {"gflops", time.gflops}});
  }
  return json;
}

void print_figures(const Figures& figures, const Plan& plan, Index streams) {
  fmt::print("{} of {}, {} on {}\n\n", count_of(std::ssize(figures.sorted_us), "pulse"),
             count_of(plan.pulse, "frame"), count_of(streams, "stream"), count_of(figures.threads, "thread"));
  TextTable table("<><");
  const auto add_time = [&](const char* name, double us) {
    table.add({name, fmt::format("{:.2f}", us), "us a pulse"});
  };
  add_time("mean", figures.mean_us);
  add_time("median", figures.quantile(0.5));
  add_time("99%", figures.quantile(0.99));
  add_time("99.9%", figures.quantile(0.999));
  add_time("slowest", figures.quantile(1));
  if (figures.realtime_factor) table.add({"speed", format_count(*figures.realtime_factor), "x real time"});
  table.add({"arithmetic", fmt::format("{:.2f}", figures.gflops), "GFLOP/s"});
  table.print();
}

void print_profile(const std::vector<StageTime>& times) {
  TextTable table("<<>>>");
  table.add({"step", "op", "us a pulse", "share", "GFLOP/s"});
  for (const StageTime& time : times) {
    table.add({time.stage.name, time.stage.op, fmt::format("{:.2f}", time.mean_us),
               fmt::format("{:.1f}%", 100 * time.share),
               time.gflops > 0 ? fmt::format("{:.2f}", time.gflops) : ""});
  }
  fmt::print("\n");
  table.print();
}

}  // namespace

ExitStatus execute(const BenchCommand& command) {
  const Pipeline pipeline = load_pipeline(command.pipeline.path, command.pipeline.options);
  const std::shared_ptr<const Plan>& plan = pipeline.plan;
  check_given_rates(*plan, command.pipeline.options, report_warning);
  const Figures figures = measure(pipeline, command);
  if (command.json) {
    print_json(to_json(figures, *plan, command.streams));
  } else {
    print_figures(figures, *plan, command.streams);
    if (command.profile) print_profile(figures.profile);
  }
  return ExitStatus::Success;
}

}  // namespace pl
