#include "apps/daemon/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "apps/io/text.h"

namespace pl {
namespace {

spdlog::logger& logger() {
  static spdlog::logger instance("", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  return instance;
}

void write(spdlog::level::level_enum level, std::string_view message) {
  logger().log(level, spdlog::string_view_t(printable(message)));
}

}  // namespace

void log_debug(std::string_view message) { write(spdlog::level::debug, message); }
void log_info(std::string_view message) { write(spdlog::level::info, message); }
void log_warning(std::string_view message) { write(spdlog::level::warn, message); }
void log_error(std::string_view message) { write(spdlog::level::err, message); }

void show_debug_log() { logger().set_level(spdlog::level::debug); }

}  // namespace pl
