#pragma once

#include "apps/io/signal_writer.h"

namespace pl {

/// Writes a line for each event: as a table, as JSON Lines, or as an Audacity label track.
std::unique_ptr<SignalWriter> open_event_writer(OutputFile& file, FileFormat format,
                                                const SignalLayout& layout);

}  // namespace pl
