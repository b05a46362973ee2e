#include "apps/io/interruption.h"

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "api/os/process.h"

namespace pl {
namespace {

std::atomic<int> noted_signal = 0;
std::atomic<bool> is_capturing = false;

}  // namespace

void defer_interruptions() {
  catch_stop_signals([](int number) { noted_signal = number; });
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
  std::_Exit(128 + interruption.signal);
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
