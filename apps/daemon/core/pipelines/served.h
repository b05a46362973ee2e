#pragma once

#include "apps/daemon/core/memory_budget.h"
#include "apps/daemon/core/pipelines/pulse_work.h"
#include "config/load_options.h"
#include "pulse/plan/plan.h"

namespace pl {

/// Where a pipeline comes from.
struct PipelineSource {
  struct File {
    std::string bytes;
    std::uint64_t digest = 0;
  };

  std::filesystem::path path;
  LoadOptions options;
  /// Read in place of the disk. After a load, all that it read, so that later edits reach neither the plans
  /// for other rates nor a recording.
  std::map<std::filesystem::path, File> files;
  /// For a pipeline that was uploaded, --max-pulse-work.
  std::optional<Index> pulse_work_millions;
  /// If the pipeline was PUT, that request's path and query. Its body is the file at `path`.
  std::optional<std::string> put_target;
};

/// How an input at another rate is brought to the pipeline's.
struct Resampling {
  double from = 0;
  /// Whether it has `edges: hold` at any rate, as a table does.
  bool holds_edges = false;

  auto operator<=>(const Resampling&) const = default;
};

/// One revision of a pipeline, planned for one input rate. It lasts as long as any stream is on it.
struct Served {
  std::string name;
  Index revision = 1;
  std::shared_ptr<const PipelineSource> source;
  std::optional<Resampling> resampling;
  std::shared_ptr<const Plan> plan;
  /// What `inspect --json` prints.
  std::string description;
  PulseWork work;
  /// As in Pipeline.
  Frames long_pulse = 0;
};

using ServedPtr = std::shared_ptr<const Served>;

/// These are slow, and throw an Error. A plan that a client asked for is charged to `memory` for as long as
/// it lives, and is refused as soon as its load would pass the limit.
Served load_served(const std::string& name, PipelineSource source, const MemoryBudget* memory = nullptr);
Served resample_served(const Served& served, Resampling resampling, const MemoryBudget& memory);
/// The plan for a file, at the long pulse.
std::shared_ptr<const Plan> plan_for_file(const Served& served, std::optional<Resampling> resampling,
                                          const MemoryBudget& memory);

}  // namespace pl
