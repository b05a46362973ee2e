#include "apps/daemon/core/work/workers.h"

#include <algorithm>

#include "pulse/plan/program.h"

namespace pl {
namespace {

/// A worker's scratch memory for each plan. It is let go when unused, since it keeps the plan alive.
class Batches {
 public:
  Batch& of(const std::shared_ptr<const Plan>& plan) {
    auto found = entries_.find(plan.get());
    if (found == entries_.end()) found = entries_.emplace(plan.get(), Entry{Batch(plan)}).first;
    found->second.last_use = now();
    return found->second.batch;
  }

  void drop_unused() {
    std::erase_if(entries_, [time = now()](const auto& entry) {
      return seconds_between(entry.second.last_use, time) > 2;
    });
  }

 private:
  struct Entry {
    Batch batch;
    Moment last_use;
  };
  std::map<const Plan*, Entry> entries_;
};

template <class Action>
void attempt(std::span<Turn* const> turns, Action action) try {
  action();
} catch (const std::exception& fault) {
  for (Turn* turn : turns) turn->failure = as_refusal(fault);
}

/// Advances the streams that are due, those of each plan as a batch, until none is.
void advance_all(const std::vector<Turn*>& turns, Batches& batches) {
  std::vector<QueuedStream*> due;
  do {
    due.clear();
    for (const Turn* turn : turns) {
      if (!turn->failure) turn->stream->list_due(due);
    }
    for (auto first = due.begin(); first != due.end();) {
      const std::shared_ptr<const Plan>& plan = (*first)->state().shared_plan();
      const auto last = std::partition(
          first, due.end(), [&](const QueuedStream* stream) { return &stream->plan() == plan.get(); });
      QueuedStream::advance_together(batches.of(plan), {first, last});
      first = last;
    }
  } while (!due.empty());
}

void run_turns(const std::vector<Turn*>& turns, Batches& batches) {
  for (Turn* const& turn : turns) attempt({&turn, 1}, [&] { turn->begin(); });
  attempt(turns, [&] { advance_all(turns, batches); });
  for (Turn* const& turn : turns) {
    if (!turn->failure) attempt({&turn, 1}, [&] { turn->finish(); });
  }
}

void share_out(double seconds, const std::vector<Turn*>& turns) {
  Frames total = 0;
  for (const Turn* turn : turns) total += turn->span() + 1;
  for (Turn* turn : turns)
    turn->seconds = seconds * static_cast<double>(turn->span() + 1) / static_cast<double>(total);
}

}  // namespace

Workers::Workers(EventLoop& loop, Metrics& metrics, Index threads)
    : loop_(loop), metrics_(metrics), thread_count_(threads), busy_since_(threads) {
  for (Index i = 0; i < threads; ++i) threads_.emplace_back([this, i] { serve(i); });
}

Workers::~Workers() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Workers::submit(Turn& turn) {
  if (gathered_.empty()) loop_.post([this] { hand_over(); });
  gathered_.push_back({&turn, turn.stream->plan().get()});
}

void Workers::hand_over() {
  const Index turns = std::ssize(gathered_);
  {
    const std::lock_guard lock(mutex_);
    waiting_.insert(waiting_.end(), gathered_.begin(), gathered_.end());
  }
  gathered_.clear();
  for (Index i = 0; i < std::min(turns, thread_count_); ++i) wake_.notify_one();
}

Index Workers::count_stuck() const {
  const std::lock_guard lock(mutex_);
  return std::count_if(busy_since_.begin(), busy_since_.end(),
                       [time = now()](const std::optional<Moment>& since) {
                         return since && seconds_between(*since, time) > kStuckSeconds;
                       });
}

std::optional<std::vector<Turn*>> Workers::take_batch(Index thread) {
  std::unique_lock lock(mutex_);
  busy_since_[thread].reset();
  wake_.wait_for(lock, std::chrono::seconds(2), [this] { return is_stopping_ || !waiting_.empty(); });
  if (is_stopping_) return std::nullopt;
  std::vector<Turn*> turns;
  if (waiting_.empty()) return turns;
  busy_since_[thread] = now();
  // Leave the other threads their share.
  const Index most = std::min<Index>(kMostLanes, ceil_div(std::ssize(waiting_), thread_count_));
  const Plan* plan = waiting_.front().plan;
  for (auto at = waiting_.begin(); at != waiting_.end() && std::ssize(turns) < most;) {
    if (at->plan == plan) turns.push_back(at->turn);
    at = at->plan == plan ? waiting_.erase(at) : std::next(at);
  }
  return turns;
}

void Workers::serve(Index thread) {
  Batches batches;
  while (std::optional<std::vector<Turn*>> taken = take_batch(thread)) {
    batches.drop_unused();
    if (taken->empty()) continue;
    const Moment start = now();
    run_turns(*taken, batches);
    const double seconds = seconds_between(start, now());
    share_out(seconds, *taken);
    loop_.post([this, seconds, turns = std::move(*taken)] {
      metrics_.note_batch(std::ssize(turns), seconds);
      for (Turn* turn : turns) std::exchange(turn->done, nullptr)();
    });
  }
}

}  // namespace pl
