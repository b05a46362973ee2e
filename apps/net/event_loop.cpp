#include "apps/net/event_loop.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>

namespace pl {
namespace {

namespace asio = boost::asio;

struct Ticker {
  asio::steady_timer timer;
  std::chrono::milliseconds period;
  Task task;

  void wait() {
    timer.expires_after(period);
    timer.async_wait([this](boost::system::error_code cancelled) {
      if (cancelled) return;
      wait();
      task();
    });
  }
};

struct SignalWatch {
  SignalWatch(asio::io_context& context, int signal, Task then)
      : set(context, signal), task(std::move(then)) {}

  asio::signal_set set;
  Task task;

  void wait() {
    set.async_wait([this](boost::system::error_code cancelled, int /*signal*/) {
      if (cancelled) return;
      wait();
      task();
    });
  }
};

}  // namespace

struct EventLoop::Parts {
  asio::io_context context{1};
  std::list<SignalWatch> signals;
  std::list<Ticker> tickers;
};

EventLoop::EventLoop() : parts_(std::make_unique<Parts>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::run() {
  const auto even_when_idle = asio::make_work_guard(context());
  context().run();
}

void EventLoop::stop() { context().stop(); }

void EventLoop::post(Task task) { asio::post(context(), std::move(task)); }

void EventLoop::every(std::chrono::milliseconds period, Task task) {
  parts_->tickers.push_back({asio::steady_timer(context()), period, std::move(task)});
  parts_->tickers.back().wait();
}

void EventLoop::on_signal(int signal, Task task) {
  parts_->signals.emplace_back(context(), signal, std::move(task)).wait();
}

asio::io_context& EventLoop::context() { return parts_->context; }

}  // namespace pl
