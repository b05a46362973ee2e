#include "apps/daemon/core/pipelines/served.h"

#include <fmt/format.h>

#include "apps/io/survey_json.h"
#include "config/file_contents.h"
#include "engine/digest.h"
#include "engine/error.h"

namespace pl {
namespace {

void check_pulse_work(const PulseWork& work, Index most_millions) {
  const double millions = work.peak / 1e6;
  if (millions <= static_cast<double>(most_millions)) return;
  throw Error(work.heaviest,
              fmt::format("with it one pulse takes {:.1f} million operations, and the limit is {} million",
                          millions, most_millions),
              "use a shorter pulse, or raise --max-pulse-work");
}

Pipeline load_unmetered(const PipelineSource& source, LoadOptions options, Served& served) {
  for (const auto& [path, file] : source.files) options.files[path] = file.bytes;
  Pipeline pipeline = load_pipeline(source.path, options);
  served.plan = pipeline.plan;
  served.work = estimate_pulse_work(pipeline);
  served.long_pulse = pipeline.long_pulse;
  if (source.pulse_work_millions && !options.prefers_long_pulse)
    check_pulse_work(served.work, *source.pulse_work_millions);
  served.description = dump_json(to_json(survey_pipeline(pipeline)));
  return pipeline;
}

/// The charge is all that the load allocated, which is more than the plan keeps, and a worker's scratch
/// memory.
Pipeline load(const PipelineSource& source, const LoadOptions& options, Served& served,
              const MemoryBudget* memory) {
  if (memory == nullptr) return load_unmetered(source, options, served);
  struct ChargedPlan {
    Reservation reservation;
    std::shared_ptr<const Plan> plan;
  };
  constexpr std::string_view kWhat = "the pipeline";
  const auto charged = std::make_shared<ChargedPlan>(ChargedPlan{Reservation(*memory)});
  const MemoryMeter meter = charged->reservation.meter(kWhat);
  for (const auto& [path, file] : source.files) MemoryMeter::note(static_cast<double>(file.bytes.size()));
  Pipeline pipeline = load_unmetered(source, options, served);
  MemoryMeter::note(static_cast<double>(served.plan->scratch_bytes + std::ssize(served.description)));
  charged->plan = served.plan;
  served.plan = {charged, charged->plan.get()};
  return pipeline;
}

LoadOptions options_resampling(const Served& served, Resampling resampling) {
  LoadOptions options = served.source->options;
  const std::string& input = served.plan->inputs.front().name;
  options.rates[input] = resampling.from;
  if (resampling.holds_edges) options.held_edges.insert(input);
  options.resample = true;
  return options;
}

}  // namespace

Served load_served(const std::string& name, PipelineSource source, const MemoryBudget* memory) {
  Served served{.name = name};
  const Pipeline pipeline = load(source, source.options, served, memory);
  for (const std::filesystem::path& path : pipeline.files) {
    const auto [entry, is_new] = source.files.try_emplace(path);
    PipelineSource::File& file = entry->second;
    if (is_new) file.bytes = at_place(path.string(), [&] { return read_file(path, source.options.limits); });
    Digest digest;
    digest.add_bytes(file.bytes);
    file.digest = digest.value();
  }
  served.source = std::make_shared<const PipelineSource>(std::move(source));
  return served;
}

Served resample_served(const Served& served, Resampling resampling, const MemoryBudget& memory) {
  Served variant{served.name, served.revision, served.source, resampling};
  load(*served.source, options_resampling(served, resampling), variant, &memory);
  return variant;
}

std::shared_ptr<const Plan> plan_for_file(const Served& served, std::optional<Resampling> resampling,
                                          const MemoryBudget& memory) {
  if (!resampling && served.long_pulse == served.plan->pulse) return served.plan;
  LoadOptions options = resampling ? options_resampling(served, *resampling) : served.source->options;
  options.prefers_long_pulse = true;
  Served variant;
  load(*served.source, options, variant, &memory);
  // A longer pulse holds up no worker, and may do as much as the live pulses that it stands for.
  if (const std::optional<Index> millions = served.source->pulse_work_millions)
    check_pulse_work(variant.work, *millions * ceil_div(variant.plan->pulse, served.plan->pulse));
  return variant.plan;
}

}  // namespace pl
