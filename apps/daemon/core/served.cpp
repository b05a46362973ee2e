#include "apps/daemon/core/served.h"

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

Pipeline load(const PipelineSource& source, LoadOptions options, Served& served) {
  for (const auto& [path, file] : source.files) options.files[path] = file.bytes;
  Pipeline pipeline = load_pipeline(source.path, options);
  served.plan = pipeline.plan;
  served.work = estimate_pulse_work(pipeline);
  if (source.pulse_work_millions) check_pulse_work(served.work, *source.pulse_work_millions);
  served.description = dump_json(to_json(survey_pipeline(pipeline)));
  return pipeline;
}

}  // namespace

Served load_served(const std::string& name, PipelineSource source) {
  Served served{.name = name};
  const Pipeline pipeline = load(source, source.options, served);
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

Served resample_served(const Served& served, double rate) {
  Served variant{served.name, served.revision, served.source, rate};
  LoadOptions options = served.source->options;
  options.rates[served.plan->inputs.front().name] = rate;
  options.resample = true;
  load(*served.source, options, variant);
  return variant;
}

}  // namespace pl
