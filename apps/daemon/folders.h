#pragma once

#include "apps/daemon/serve_options.h"

namespace pl {

/// Makes the --state and --record folders ready, and clears away what a killed daemon left half written. From
/// then on only its owner can read what the process creates. Throws an Error if a folder cannot be written.
void prepare_folders(const ServeOptions& options);

}  // namespace pl
