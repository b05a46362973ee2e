#pragma once

// What a command needs of its process, where that differs by system. posix/ and windows/ each define it all.

#include <optional>
#include <string>
#include <vector>

namespace pl {

/// Call this first in `main`. It has the standard streams pass bytes unchanged, and a terminal show UTF-8.
/// Returns the program's name and its arguments, which on Windows too are UTF-8.
std::vector<std::string> start_process(int argc, char** argv);

/// Has the next Ctrl-C or request to terminate call `handler`; a second ends the process. A signal that is
/// ignored, as under nohup, stays so. A closed pipe and a file size limit become errors from `write`.
void catch_stop_signals(void (*handler)(int signal));

/// The width of the terminal on standard error, if there is one.
std::optional<int> terminal_columns();

}  // namespace pl
