#include "apps/cli/console.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <new>
#include <utility>

#include "api/os/file.h"
#include "apps/io/text.h"
#include "engine/error.h"

namespace pl {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kWipeLine = "\r\x1b[K";

bool bar_is_showing = false;

void write_over_bar(std::string_view text) {
  std::fputs(fmt::format("{}{}", std::exchange(bar_is_showing, false) ? kWipeLine : "", text).c_str(),
             stderr);
}

}  // namespace

void report(std::string_view message) { write_over_bar(fmt::format("pulseline: {}\n", printable(message))); }

void report_warning(std::string_view place, std::string_view message) {
  report(fmt::format("warning: {}: {}", place, message));
}

ExitStatus report_fault(const std::exception& fault) {
  const bool out_of_memory = dynamic_cast<const std::bad_alloc*>(&fault) != nullptr;
  report(fmt::format("error: {}",
                     out_of_memory ? "out of memory; use a smaller pulse or fewer streams" : fault.what()));
  const auto* error = dynamic_cast<const Error*>(&fault);
  return error != nullptr && !error->is_of_stream() ? ExitStatus::BadInput : ExitStatus::Failed;
}

ProgressBar::ProgressBar() : on_terminal_(is_terminal(STDERR_FILENO)), next_drawing_(start_ + 250ms) {}

ProgressBar::~ProgressBar() { wipe(); }

void ProgressBar::wipe() { write_over_bar(""); }

void ProgressBar::draw(std::optional<double> fraction, std::string_view detail) {
  constexpr int kWidth = 30;
  const Clock::time_point now = Clock::now();
  next_drawing_ = now + 100ms;
  std::string line(detail);
  if (fraction > 0) {
    const double done = std::min(fraction.value_or(0), 1.0);
    const double seconds_left = std::chrono::duration<double>(now - start_).count() * (1 - done) / done;
    line = fmt::format("[{:<{}}] {:3.0f}%  {}, {:.0f} s to go",
                       std::string(static_cast<int>(done * kWidth), '#'), kWidth, 100 * done, detail,
                       seconds_left);
  }
  write_over_bar(line);
  bar_is_showing = true;
}

}  // namespace pl
