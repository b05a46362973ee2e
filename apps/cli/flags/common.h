#pragma once

// Kinds and groups of flags that several commands have.

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "apps/cli/commands.h"
#include "apps/io/text.h"
#include "engine/error.h"

namespace pl {

constexpr Index kMostFlagFrames = Index{1} << 30;

/// Adds an option that takes a whole number. CLI11's own parser would read 064 as octal.
template <class Target>
CLI::Option* add_number(CLI::App& app, const std::string& flag, Target& target, Index least, Index most,
                        const std::string& help) {
  const auto set = [=, &target](const std::string& text) {
    const std::optional<Index> number = parse_all<Index>(text);
    if (!number || *number < least || *number > most) {
      throw Error(flag, fmt::format("'{}' is not allowed", text),
                  fmt::format("give a whole number from {} to {}", least, most));
    }
    target = *number;
  };
  return app.add_option_function<std::string>(flag, set, help)->type_name("N");
}

CLI::Option* add_seconds(CLI::App& app, const std::string& flag, double& target, const std::string& help);

/// The flags that choose how a pipeline is loaded.
void add_loading(CLI::App& app, LoadOptions& options);
/// Those, and the argument that names it.
void add_pipeline(CLI::App& app, PipelineChoice& pipeline);
void add_gaps(CLI::App& app, GapRule& gaps, const std::string& group);
void add_reading(CLI::App& app, ReadOptions& reading);
void add_threads(CLI::App& app, Index& threads);

void add_channels(CLI::App& app, const std::string& flag, std::vector<Index>& channels,
                  const std::string& help);
void add_card_input(CLI::App& app, CardChoice& card);

}  // namespace pl
