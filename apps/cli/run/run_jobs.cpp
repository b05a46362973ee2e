#include "apps/cli/run/run_jobs.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/os/thread_pool.h"
#include "apps/io/interruption.h"
#include "pulse/run/pieces.h"

namespace pl {
namespace {

/// Enough to fill each thread's batches, with few files open and within a bound on memory.
Index most_open_streams(const Plan& plan, Index threads) {
  constexpr Index kMostBytes = Index{256} << 20;
  const Index affordable = std::max(kMostBytes / plan.stream_bytes, threads);
  return std::min<Index>({16 * threads, 128, affordable});
}

/// Works in rounds: every open job reads a block, all their streams advance, and every job writes.
class JobScheduler {
 public:
  JobScheduler(const JobSetup& setup, Index count, Index threads)
      : pool_(threads),
        count_(count),
        most_streams_(most_open_streams(*setup.plan, pool_.size())),
        pieces_(setup.plan, setup.pieces) {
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
      for (Slot& slot : open_) attempt(slot, [&] { advance_in_pieces(*slot.job); });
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

  /// What it leaves, such as the flush, advances as usual.
  void advance_in_pieces(Job& job) {
    if (!job.is_in_pieces()) return;
    for (JobStream& stream : job.streams()) {
      const Index count = pieces_.cut(stream, std::min(stream.input(0).size(), stream.make_changes()));
      if (count == 0) continue;
      pool_.for_each(count, [&](Index piece) { pieces_.run(piece); });
      pieces_.join();
    }
  }

  void advance_streams() {
    std::vector<JobStream*> streams = open_streams();
    const Index shares = std::min<Index>(pool_.size(), std::ssize(streams));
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
  Pieces pieces_;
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
