#include "api/os/thread_pool.h"

#include <algorithm>
#include <chrono>

namespace pl {
namespace {

/// Waits until `value` is no longer `old`. Waking a sleeping thread can take longer than a pulse, so this
/// stays awake for a moment first.
void wait_for_change(const std::atomic<unsigned>& value, unsigned old) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point bedtime = Clock::now() + std::chrono::microseconds(200);
  while (value == old && Clock::now() < bedtime) std::this_thread::yield();
  value.wait(old);
}

}  // namespace

ThreadPool::ThreadPool(Index threads) : is_invited_(std::max<Index>(threads, 1)) {
  try {
    for (Index thread = 1; thread < threads; ++thread)
      workers_.emplace_back(&ThreadPool::serve, this, thread);
  } catch (...) {
    stop();
    throw;
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::run(const std::function<void(Index)>& work) {
  if (workers_.empty()) return work(0);
  invite(&work);
  work(0);
  wait_for_workers();
}

void ThreadPool::for_each(Index count, const std::function<void(Index)>& work) {
  for_each(count, [&](Index i, Index /*thread*/) { work(i); });
}

void ThreadPool::for_each(Index count, const std::function<void(Index, Index)>& work) {
  std::atomic<Index> next = 0;
  const auto take_items = [&](Index thread) {
    for (Index i = next++; i < count; i = next++) work(i, thread);
  };
  if (count <= 1 || workers_.empty()) return take_items(0);
  const std::function<void(Index)> shared = std::cref(take_items);
  invite(&shared);
  take_items(0);
  for (Index thread = 1; thread < size(); ++thread) {
    if (is_invited_[thread].exchange(false)) --busy_workers_;
  }
  wait_for_workers();
}

void ThreadPool::invite(const std::function<void(Index)>* work) {
  work_ = work;
  busy_workers_ = workers_.size();
  for (Index thread = 1; thread < size(); ++thread) is_invited_[thread] = true;
  ++round_;
  round_.notify_all();
}

void ThreadPool::wait_for_workers() {
  while (const unsigned busy = busy_workers_) wait_for_change(busy_workers_, busy);
}

void ThreadPool::serve(Index thread) {
  for (unsigned round = 0;;) {
    wait_for_change(round_, round);
    round = round_;
    if (!is_invited_[thread].exchange(false)) continue;
    if (work_ == nullptr) return;
    (*work_)(thread);
    if (--busy_workers_ == 0) busy_workers_.notify_one();
  }
}

void ThreadPool::stop() {
  invite(nullptr);
  for (std::thread& worker : workers_) worker.join();
}

}  // namespace pl
