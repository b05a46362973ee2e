#pragma once

#include <string_view>

namespace pl {

/// A line on standard error, from any thread. Control characters are spelt out, so no name can forge a line.
void log_debug(std::string_view message);
void log_info(std::string_view message);
void log_warning(std::string_view message);
void log_error(std::string_view message);

void show_debug_log();

}  // namespace pl
