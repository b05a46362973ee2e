#pragma once

#include <functional>

#include "apps/offline/job.h"

namespace pl {

/// Runs `count` jobs, several at a time, with their streams in batches on the command's threads. A job that
/// fails, in `open_job(number)` or later, is reported and stops no other.
ExitStatus run_jobs(const RunSetup& setup, Index count,
                    const std::function<std::unique_ptr<Job>(Index)>& open_job);

}  // namespace pl
