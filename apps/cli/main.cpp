#include <csignal>
#include <cstdio>

#include "apps/cli/commands.h"
#include "apps/io/failure.h"
#include "apps/io/interruption.h"

int main(int argc, char** argv) try {
  const pl::ExitStatus status = pl::execute_command_line(argc, argv);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw pl::Failure("standard output", "writing failed", "check where it leads");
  }
  return static_cast<int>(status);
} catch (const std::exception& fault) {
  return static_cast<int>(pl::report_fault(fault));
} catch (const pl::Interruption& interruption) {
  pl::report("interrupted; unfinished files were removed, and older ones are as they were");
  // Dying of the signal tells a calling script to stop too.
  std::signal(interruption.signal, SIG_DFL);
  std::raise(interruption.signal);
}
