#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "apps/daemon/core/refusal.h"
#include "apps/net/event_loop.h"
#include "engine/shape.h"

namespace pl {

/// Slow work, kept off the event loop and the workers. One thread does its tasks in order. Callers bound what
/// they queue.
class TaskQueue {
 public:
  explicit TaskQueue(EventLoop& loop, Index threads = 1);
  /// Finishes what is queued.
  ~TaskQueue();

  /// `work` must not throw.
  void post(Task work);

  /// Back on the event loop, gives `done` what `work` returned, or `refused` what either threw.
  template <class Work, class Done>
  void run(Work work, Done done, const OnRefusal& refused) {
    const auto result = std::make_shared<std::optional<decltype(work())>>();
    run_tasks([result, work = std::move(work)]() mutable { result->emplace(work()); },
              [result, done = std::move(done)]() mutable { done(std::move(result->value())); }, refused);
  }
  void run_tasks(Task work, Task done, OnRefusal refused);

  /// How many that `run` took have yet to be answered.
  Index unanswered() const { return unanswered_; }

 private:
  void serve();

  EventLoop& loop_;
  Index unanswered_ = 0;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Task> tasks_;
  bool is_stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace pl
