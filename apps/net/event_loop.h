#pragma once

#include <chrono>
#include <functional>
#include <memory>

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
  /// A signal that comes before `run` waits for it.
  void on_signal(int signal, Task task);

  boost::asio::io_context& context();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace pl
