#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "engine/shape.h"

namespace pl {

/// Threads that do one piece of work together, and then wait for the next. The caller is one of them.
class ThreadPool {
 public:
  explicit ThreadPool(Index threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  Index size() const { return std::ssize(workers_) + 1; }

  /// Calls `work(thread)` on each thread, and returns once all have. It must not throw.
  void run(const std::function<void(Index)>& work);

  /// Calls `work(i)` or `work(i, thread)` for each i below `count`, on whichever thread is free. It does not
  /// wait for threads that wake too late to help, as many do on a busy machine.
  void for_each(Index count, const std::function<void(Index)>& work);
  void for_each(Index count, const std::function<void(Index, Index)>& work);

 private:
  void invite(const std::function<void(Index)>* work);
  void wait_for_workers();
  void serve(Index thread);
  void stop();

  /// Null once the workers should end.
  const std::function<void(Index)>* work_ = nullptr;
  /// For each thread, whether it has yet to take up the work.
  std::vector<std::atomic<bool>> is_invited_;
  std::atomic<unsigned> round_ = 0;
  std::atomic<unsigned> busy_workers_ = 0;
  std::vector<std::thread> workers_;
};

/// The share of `items` that falls to one of `threads`.
template <class T>
std::span<T> share_of(std::vector<T>& items, Index thread, Index threads) {
  return {items.begin() + std::ssize(items) * thread / threads,
          items.begin() + std::ssize(items) * (thread + 1) / threads};
}

}  // namespace pl
