#pragma once

#include "apps/cli/commands.h"

namespace pl {

/// Whether a path is the folder of a recording that `serve --record` made.
bool is_recording(const std::filesystem::path& path);

/// Runs the recording that is given in place of a pipeline.
ExitStatus replay_recording(RunCommand command);

}  // namespace pl
