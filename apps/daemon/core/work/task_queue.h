#pragma once

#include <memory>
#include <optional>

#include "apps/daemon/core/refusal.h"
#include "apps/net/event_loop.h"
#include "apps/net/task_pool.h"
#include "engine/shape.h"

namespace pl {

/// Slow work, kept off the event loop and the workers. One thread does its tasks in order. Callers bound what
/// they queue. The destructor finishes what is queued.
class TaskQueue {
 public:
  explicit TaskQueue(EventLoop& loop, Index threads = 1) : loop_(loop), pool_(threads) {}

  /// `work` must not throw.
  void post(Task work) { pool_.post(std::move(work)); }

  /// Back on the event loop, gives `done` what `work` returned, or `refused` what either threw.
  template <class Work, class Done>
  void run(Work work, Done done, const OnRefusal& refused) {
    const auto result = std::make_shared<std::optional<decltype(work())>>();
    run_tasks([result, work = std::move(work)]() mutable { result->emplace(work()); },
              [result, done = std::move(done)]() mutable { done(std::move(result->value())); }, refused);
  }
  void run_tasks(Task work, Task done, OnRefusal refused);

  /// The calls of `run` and `run_tasks` that have yet to be answered.
  Index unanswered() const { return unanswered_; }

 private:
  EventLoop& loop_;
  Index unanswered_ = 0;
  TaskPool pool_;
};

}  // namespace pl
