#include "apps/io/interruption.h"

#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <thread>

namespace pl {
namespace {

std::atomic<int> noted_signal = 0;
std::atomic<bool> is_capturing = false;

}  // namespace

void defer_interruptions() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // as under nohup
    action.sa_handler = [](int number) { noted_signal = number; };
    action.sa_flags = SA_RESETHAND;
    sigaction(signal, &action, nullptr);
  }
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void let_interruptions_end_capture() { is_capturing = true; }

std::optional<Interruption> capture_interruption() {
  const int signal = noted_signal;
  return signal != 0 && is_capturing ? std::optional(Interruption{signal}) : std::nullopt;
}

void throw_if_interrupted() {
  if (const int signal = noted_signal; signal != 0 && !is_capturing) throw Interruption{signal};
}

std::optional<Interruption> take_interruption() {
  const int signal = noted_signal.exchange(0);
  return signal == 0 ? std::nullopt : std::optional(Interruption{signal});
}

void die_of(Interruption interruption) {
  std::fflush(stdout);
  std::signal(interruption.signal, SIG_DFL);
  std::raise(interruption.signal);
  // A container's first process survives that, and exits with the status that a shell would show.
  _exit(128 + interruption.signal);
}

void wait_until_ready(int descriptor, short events) {
  // The signal may go to another thread, or come just before the wait, so look up now and then.
  constexpr int kMilliseconds = 100;
  pollfd request{.fd = descriptor, .events = events};
  while (poll(&request, 1, kMilliseconds) <= 0) throw_if_interrupted();
}

void wait_until(std::chrono::steady_clock::time_point start, double seconds) {
  using Seconds = std::chrono::duration<double>;
  for (Seconds left; (left = Seconds(seconds) - (std::chrono::steady_clock::now() - start)) > Seconds(0);) {
    throw_if_interrupted();
    if (capture_interruption()) return;
    std::this_thread::sleep_for(std::min(left, Seconds(0.1)));
  }
}

}  // namespace pl
