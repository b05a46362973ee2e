#pragma once

#include <CLI/CLI.hpp>

#include "apps/cli/commands.h"

namespace pl {

// Each gives a command its help, and the flags that fill its struct.

void describe(CLI::App& app, RunCommand& command);
void describe(CLI::App& app, LiveCommand& command);
void describe(CLI::App& app, PluginCommand& command);
void describe(CLI::App& app, InspectCommand& command);
void describe(CLI::App& app, VerifyCommand& command);
void describe(CLI::App& app, BenchCommand& command);
void describe(CLI::App& app, FitCommand& command);
void describe(CLI::App& app, OpsCommand& command);
void describe(CLI::App& app, ServeOptions& options);

}  // namespace pl
