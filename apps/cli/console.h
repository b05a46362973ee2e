#pragma once

// What goes to standard error: messages, and the progress bar.

#include <chrono>
#include <exception>
#include <optional>
#include <string_view>

namespace pl {

/// In rising order of blame, so the status of several jobs is their maximum.
enum class ExitStatus { Success = 0, Failed = 1, BadInput = 2 };

void report(std::string_view message);
void report_warning(std::string_view place, std::string_view message);
/// Reports an exception, and returns the status that it calls for.
ExitStatus report_fault(const std::exception& fault);

/// Shown only on a terminal, and only once a job has taken a moment. A message wipes it.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// Whether it is time to call `draw`.
  bool is_due() const { return on_terminal_ && Clock::now() >= next_drawing_; }
  void draw(std::optional<double> fraction, std::string_view detail);
  /// Makes way for standard output, until the next `draw`.
  void wipe();

 private:
  using Clock = std::chrono::steady_clock;

  bool on_terminal_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_drawing_;
};

}  // namespace pl
