#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "apps/daemon/core/metrics.h"
#include "apps/daemon/core/work/turn.h"

namespace pl {

/// The threads that compute. Each takes the oldest turn, and with it whichever others of that plan are
/// waiting. A stream has one turn at a time and turns are short, so a greedy one only goes to the back.
class Workers {
 public:
  Workers(EventLoop& loop, Metrics& metrics, Index threads);
  ~Workers();

  /// Call this on the event loop, where `turn.done` is later called. The threads get the turn once the loop's
  /// present tasks are done, so that input which came together is computed together.
  void submit(Turn& turn);

  /// A batch of turns takes milliseconds, so a worker that has been on one for this long counts as stuck.
  static constexpr double kStuckSeconds = 5;
  Index count_stuck() const;

 private:
  struct Waiting {
    Turn* turn;
    const Plan* plan;
  };

  void hand_over();
  /// Waits for turns, but not for long. Nothing means that it is time to stop.
  std::optional<std::vector<Turn*>> take_batch(Index thread);
  void serve(Index thread);

  EventLoop& loop_;
  Metrics& metrics_;
  Index thread_count_;
  /// Only the event loop touches these.
  std::vector<Waiting> gathered_;
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Waiting> waiting_;
  /// For each thread that has a batch, when it took it.
  std::vector<std::optional<Moment>> busy_since_;
  bool is_stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace pl
