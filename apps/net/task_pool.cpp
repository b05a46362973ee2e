#include "apps/net/task_pool.h"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

namespace pl {

TaskPool::TaskPool(std::size_t threads) : pool_(std::make_unique<boost::asio::thread_pool>(threads)) {}

TaskPool::~TaskPool() { pool_->join(); }

void TaskPool::post(Task task) { boost::asio::post(*pool_, std::move(task)); }

}  // namespace pl
