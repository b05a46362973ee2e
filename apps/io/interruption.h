#pragma once

#include <chrono>
#include <optional>

namespace pl {

/// Unwinds the stack after Ctrl-C or a request to terminate, so that unfinished files are removed.
struct Interruption {
  int signal;
};

/// From now on, such a signal is only noted; a second one ends the process. A closed pipe and a file size
/// limit become errors from `write`.
void defer_interruptions();

/// For a run that captures a pipe: from now on such a signal ends that input, and the run completes its
/// files.
void let_interruptions_end_capture();
/// The signal that has ended the capture, if one has.
std::optional<Interruption> capture_interruption();

void throw_if_interrupted();
/// For work that has something to save first: forgets the signal, if one was noted, and returns it.
std::optional<Interruption> take_interruption();

/// Dying of the signal tells a calling script to stop too.
[[noreturn]] void die_of(Interruption interruption);

/// Waits until `seconds` after `start`, or throws an Interruption.
void wait_until(std::chrono::steady_clock::time_point start, double seconds);

}  // namespace pl
