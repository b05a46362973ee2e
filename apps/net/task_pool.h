#pragma once

#include <cstddef>
#include <memory>

#include "apps/net/event_loop.h"

namespace boost::asio {
class thread_pool;
}

namespace pl {

/// `asio::thread_pool`, without its headers. A pool of one thread runs its tasks in order.
class TaskPool {
 public:
  explicit TaskPool(std::size_t threads);
  /// Finishes what is queued.
  ~TaskPool();

  void post(Task task);

 private:
  std::unique_ptr<boost::asio::thread_pool> pool_;
};

}  // namespace pl
