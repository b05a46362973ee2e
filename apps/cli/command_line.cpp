#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "apps/cli/flags/describe.h"
#include "engine/error.h"

namespace pl {
namespace {

template <class Command>
void add_command(CLI::App& program, const std::string& name, ExitStatus& status) {
  const auto command = std::make_shared<Command>();
  CLI::App& app = *program.add_subcommand(name)->group("Commands");
  describe(app, *command);
  app.callback([command, &status] { status = execute(*command); });
}

/// Throws an Error that suggests the nearest name, if a command or a flag is unknown.
void check_spelling(const CLI::App& program) {
  const bool has_command = !program.get_subcommands().empty();
  const CLI::App& app = has_command ? *program.get_subcommands().front() : program;
  for (const std::string& word : app.remaining()) {
    const bool is_flag = word.starts_with('-') && word != "-" && word != "--";
    if (!is_flag && has_command) continue;
    std::vector<std::string> known;
    if (is_flag) {
      for (const CLI::Option* option : app.get_options()) {
        for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
      }
    } else {
      for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
    }
    throw Error(fmt::format("there is no {} '{}'", is_flag ? "flag" : "command", word),
                suggest(word.substr(0, word.find('=')), known));
  }
}

}  // namespace

ExitStatus execute_command_line(const std::vector<std::string>& words) {
  CLI::App program("Streams convolutional models and filters pulse by pulse, with their whole-clip result.",
                   "pulseline");
  program.set_version_flag("--version", "pulseline " PULSELINE_VERSION);
  program.require_subcommand(1);
  program.get_formatter()->column_width(32);
  program.get_formatter()->label("SUBCOMMAND", "COMMAND");
  program.get_formatter()->label("Positionals", "Arguments");

  ExitStatus status = ExitStatus::Success;
  add_command<RunCommand>(program, "run", status);
  add_command<LiveCommand>(program, "live", status);
  add_command<PluginCommand>(program, "plugin", status);
  add_command<InspectCommand>(program, "inspect", status);
  add_command<VerifyCommand>(program, "verify", status);
  add_command<BenchCommand>(program, "bench", status);
  add_command<FitCommand>(program, "fit", status);
  add_command<OpsCommand>(program, "ops", status);
  add_command<ServeOptions>(program, "serve", status);
  program.footer(R"(See 'pulseline COMMAND --help' for each one's flags.
Exit status: 0; 1 for a failure while running, or a mismatch; 2 for a bad call, pipeline or input.)");

  if (words.size() < 2) {
    fmt::print(stderr, "{}", program.help());
    return ExitStatus::BadInput;
  }
  try {
    // CLI11 takes them from the back.
    program.parse(std::vector(words.rbegin(), words.rend() - 1));
  } catch (const CLI::Success& help_or_version) {
    program.exit(help_or_version);
  } catch (const CLI::ParseError& fault) {
    check_spelling(program);
    const auto commands = program.get_subcommands();
    throw Error(fault.what(), fmt::format("see 'pulseline {}--help'",
                                          commands.empty() ? "" : commands[0]->get_name() + " "));
  }
  return status;
}

}  // namespace pl
