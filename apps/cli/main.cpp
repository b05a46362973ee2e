#include <cstdio>
#include <cstdlib>

#include "api/os/atomic_file.h"
#include "api/os/process.h"
#include "apps/cli/commands.h"
#include "apps/io/interruption.h"

namespace pl {
namespace {

/// A report counts as written only once it has left the buffer.
ExitStatus execute_and_flush(const std::vector<std::string>& words) try {
  const ExitStatus status = execute_command_line(words);
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
  throw std::system_error(errno, std::generic_category());
} catch (const std::system_error& fault) {
  if (std::ferror(stdout) == 0) throw;
  throw WriteFault("standard output", "writing failed", fault.code().value());
}

/// Skips the exit handlers. A thread that could not be interrupted, such as one that is connecting to a
/// broker, may still be using what a library's handler would free.
[[noreturn]] void end_process(ExitStatus status) {
  std::fflush(nullptr);
  std::_Exit(static_cast<int>(status));
}

}  // namespace
}  // namespace pl

int main(int argc, char** argv) try {
  pl::end_process(pl::execute_and_flush(pl::start_process(argc, argv)));
} catch (const std::exception& fault) {
  pl::end_process(pl::report_fault(fault));
} catch (const pl::Interruption& interruption) {
  pl::report("interrupted; unfinished files were removed, and older ones are as they were");
  pl::die_of(interruption);
}
