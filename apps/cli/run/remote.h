#pragma once

#include "apps/cli/commands.h"

namespace pl {

/// `run --remote`: the files are read and written here, and the signal goes through a daemon's WebSocket.
ExitStatus run_remotely(const RunCommand& command);

}  // namespace pl
