#pragma once

// Each command is a struct of what was asked for, and an `execute` in a file of its own. The flags that
// fill the structs are in flags/.

#include <optional>
#include <string>
#include <vector>

#include "apps/cli/console.h"
#include "apps/daemon/serve_options.h"
#include "apps/offline/job_options.h"
#include "train/options.h"

namespace pl {

struct RunCommand : JobOptions {
  /// Each is [NAME=]PATH.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  /// The URL of a daemon that does the work.
  std::string remote;
  std::string token_file;
  Index threads = 1;
};

struct LiveCommand {
  PipelineChoice pipeline;
  bool list_devices = false;
  CardChoice card;
  /// Outputs, by name.
  std::string play;
  std::string print;
  std::string output_format;
  /// Each is NAME=VALUE.
  std::vector<std::string> changes;
};

struct PluginCommand {
  PipelineChoice pipeline;
  std::string output;
  /// The words of --limit, which go into the bundle.
  std::vector<std::string> limits;
  std::optional<Index> channels;
  bool pipewire = false;
};

struct InspectCommand {
  PipelineChoice pipeline;
  bool json = false;
  bool dot = false;
};

struct VerifyCommand {
  PipelineChoice pipeline;
  std::vector<std::string> inputs;
  ReadOptions reading;
};

struct BenchCommand {
  PipelineChoice pipeline;
  Index streams = 1;
  Index threads = 1;
  double seconds = 1;
  bool profile = false;
  bool json = false;
};

struct FitCommand {
  PipelineChoice pipeline;
  /// Each of these is [NAME=]PATH.
  std::vector<std::string> inputs;
  std::string target;
  ReadOptions reading;
  std::vector<std::string> target_columns;
  std::string output;
  std::string plot;
  FitOptions options;
};

struct OpsCommand {
  std::string op;
  bool schema = false;
};

ExitStatus execute(const RunCommand& command);
ExitStatus execute(const LiveCommand& command);
ExitStatus execute(const PluginCommand& command);
ExitStatus execute(const InspectCommand& command);
ExitStatus execute(const VerifyCommand& command);
ExitStatus execute(const BenchCommand& command);
ExitStatus execute(const FitCommand& command);
ExitStatus execute(const OpsCommand& command);
ExitStatus execute(const ServeOptions& options);

/// `words` are the program's name and its arguments. Executes the command that they name.
ExitStatus execute_command_line(const std::vector<std::string>& words);

}  // namespace pl
