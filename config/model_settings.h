#pragma once

// A bare model takes each attribute of the `model` op as a setting of the load. One table says how a flag of
// the command, or a key in the daemon's query, spells each of them.

#include <span>

#include "config/load_options.h"

namespace pl {

struct ModelFlag {
  std::string_view attribute;
  /// As in a query. The command's flag has dashes in place of its underscores.
  std::string_view key;
  /// For the command's help.
  std::string_view value;
  std::string_view help;

  /// "--max-frames"
  std::string name() const;
};

/// One for each attribute but `file`.
std::span<const ModelFlag> model_flags();
const ModelFlag& model_flag(std::string_view attribute);

/// Adds one use of a flag. Names and NAME=VALUE pairs add up, and any other value replaces the last. A
/// tensor's path is taken from `folder`. Throws an Error to which the caller adds the flag.
void add_flag_value(ModelSettings& settings, const ModelFlag& flag, const std::string& word,
                    const std::filesystem::path& folder = {});

/// Those that mean something for this kind of file: for a pipeline file, none.
ModelSettings settings_for(const std::filesystem::path& path, ModelSettings settings);

/// To and from the text of a JSON object, such as {"window": 400, "constants": {"speaker": 3}}. A null is
/// left out. Throws an Error for a key that is no attribute.
ModelSettings parse_settings(std::string_view json);
std::string format_settings(const ModelSettings& settings);

}  // namespace pl
