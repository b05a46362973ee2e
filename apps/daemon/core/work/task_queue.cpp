#include "apps/daemon/core/work/task_queue.h"

namespace pl {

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

}  // namespace pl
