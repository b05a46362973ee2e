#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

namespace boost::asio {
class io_context;
}

namespace pl {

using Task = std::function<void()>;

/// The one thread that owns the sockets, the timers and the daemon's books. Nothing on it may block.
class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  /// Runs tasks on the calling thread until `stop`.
  void run();
  /// Any thread may call these two.
  void stop();
  void post(Task task);

  void every(std::chrono::milliseconds period, Task task);
  void on_signals(const std::vector<int>& signals, const std::function<void(int)>& handler);

  boost::asio::io_context& context();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace pl
