#include "apps/daemon/core/task_queue.h"

namespace pl {

TaskQueue::TaskQueue(EventLoop& loop, Index threads) : loop_(loop) {
  for (Index i = 0; i < threads; ++i) threads_.emplace_back([this] { serve(); });
}

TaskQueue::~TaskQueue() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void TaskQueue::post(Task work) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(work));
  }
  wake_.notify_one();
}

void TaskQueue::run_tasks(Task work, Task done, OnRefusal refused) {
  struct Job {
    Task work;
    Task done;
    OnRefusal refused;
    std::optional<Refusal> refusal;

    void attempt(const Task& task) try {
      if (!refusal) task();
    } catch (const std::exception& fault) {
      refusal = as_refusal(fault);
    }
  };
  ++unanswered_;
  // The job is moved back, so that whatever it captured is destroyed on the loop.
  post([this,
        job = std::make_shared<Job>(Job{std::move(work), std::move(done), std::move(refused)})]() mutable {
    job->attempt(job->work);
    loop_.post([this, back = std::move(job)] {
      --unanswered_;
      back->attempt(back->done);
      if (const auto& refusal = back->refusal) back->refused(*refusal);
    });
  });
}

void TaskQueue::serve() {
  while (true) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return is_stopping_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace pl
