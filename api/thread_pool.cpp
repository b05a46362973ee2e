#include "api/thread_pool.h"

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

ThreadPool::ThreadPool(Index threads) {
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
  work_ = &work;
  busy_workers_ = workers_.size();
  ++round_;
  round_.notify_all();
  work(0);
  while (const unsigned busy = busy_workers_) wait_for_change(busy_workers_, busy);
}

void ThreadPool::for_each(Index count, const std::function<void(Index)>& work) {
  if (count == 1) return work(0);
  std::atomic<Index> next = 0;
  run([&](Index /*thread*/) {
    for (Index i = next++; i < count; i = next++) work(i);
  });
}

void ThreadPool::serve(Index thread) {
  for (unsigned round = 0;; ++round) {
    wait_for_change(round_, round);
    if (work_ == nullptr) return;
    (*work_)(thread);
    if (--busy_workers_ == 0) busy_workers_.notify_one();
  }
}

void ThreadPool::stop() {
  work_ = nullptr;
  ++round_;
  round_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

}  // namespace pl
