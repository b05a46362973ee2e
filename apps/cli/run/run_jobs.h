#pragma once

#include <functional>

#include "apps/cli/console.h"
#include "apps/offline/job.h"

namespace pl {

struct JobsOutcome {
  ExitStatus status = ExitStatus::Success;
  Index failed = 0;
};

/// Runs `count` jobs, several at a time, with their streams in batches on `threads`. A job that
/// fails, in `open_job(number)` or later, is reported and stops no other.
JobsOutcome run_jobs(const JobSetup& setup, Index count, Index threads,
                     const std::function<std::unique_ptr<Job>(Index)>& open_job);

}  // namespace pl
