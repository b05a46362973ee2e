#include "apps/cli/run/run_jobs.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/os/thread_pool.h"
#include "apps/io/interruption.h"

namespace pl {
namespace {

/// Works in rounds: every open job reads a block, all their streams advance, and every job writes.
class JobScheduler {
 public:
  JobScheduler(const JobSetup& setup, Index count, Index threads)
      : pool_(threads),
        count_(count),
        // Enough to fill each thread's batches, with few files open.
        most_streams_(std::min<Index>(16 * pool_.size(), 128)) {
    for (Index thread = 0; thread < pool_.size(); ++thread) batches_.emplace_back(setup.plan);
  }

  JobsOutcome run(const std::function<std::unique_ptr<Job>(Index)>& open_job) {
    while (opened_ < count_ || !open_.empty()) {
      throw_if_interrupted();
      while (opened_ < count_ && std::ssize(open_streams()) < most_streams_) {
        Slot& slot = open_.emplace_back();
        attempt(slot, [&] { slot.job = open_job(opened_++); });
      }
      for_each_job(&Job::read);
      advance_streams();
      for_each_job(&Job::write);
      retire_jobs();
      if (bar_.is_due()) draw_progress();
    }
    return {status_, failed_};
  }

 private:
  struct Slot {
    std::unique_ptr<Job> job;
    std::exception_ptr fault;
  };

  template <class Action>
  static void attempt(Slot& slot, Action action) try {
    if (!slot.fault) action();
  } catch (...) {
    slot.fault = std::current_exception();
  }

  void for_each_job(void (Job::*step)()) {
    pool_.for_each(std::ssize(open_), [&](Index i) { attempt(open_[i], [&] { (*open_[i].job.*step)(); }); });
  }

  std::vector<JobStream*> open_streams() {
    std::vector<JobStream*> streams;
    for (const Slot& slot : open_) {
      if (slot.fault) continue;
      for (JobStream& stream : slot.job->streams()) streams.push_back(&stream);
    }
    return streams;
  }

  void advance_streams() {
    std::vector<JobStream*> streams = open_streams();
    const Index shares = std::min(pool_.size(), std::ssize(streams));
    const auto push_share = [&](Index share) {
      push_queued(batches_[share], share_of(streams, share, shares));
    };
    pool_.for_each(shares, push_share);
  }

  void retire_jobs() {
    for (const Slot& slot : open_) {
      try {
        if (slot.fault) std::rethrow_exception(slot.fault);
        if (slot.job->is_finished()) slot.job->report_warnings(report_warning);
      } catch (const std::exception& fault) {
        status_ = std::max(status_, report_fault(fault));
        ++failed_;
      }
    }
    std::erase_if(open_, [](const Slot& slot) { return slot.fault || slot.job->is_finished(); });
  }

  void draw_progress() {
    if (open_.empty()) return;
    if (count_ == 1) return bar_.draw(open_.front().job->progress(), open_.front().job->describe_position());
    const Index retired = opened_ - std::ssize(open_);
    auto done = static_cast<double>(retired);
    for (const Slot& slot : open_) done += slot.job->progress().value_or(0);
    bar_.draw(done / static_cast<double>(count_), fmt::format("{} of {} files", retired, count_));
  }

  ThreadPool pool_;
  std::vector<Batch> batches_;
  Index count_;
  Index most_streams_;
  Index opened_ = 0;
  Index failed_ = 0;
  std::vector<Slot> open_;
  ExitStatus status_ = ExitStatus::Success;
  ProgressBar bar_;
};

}  // namespace

JobsOutcome run_jobs(const JobSetup& setup, Index count, Index threads,
                     const std::function<std::unique_ptr<Job>(Index)>& open_job) {
  return JobScheduler(setup, count, threads).run(open_job);
}

}  // namespace pl
