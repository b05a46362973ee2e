#pragma once

#include "apps/io/signal_writer.h"

namespace pl {

/// Writes [time, frame...] in the signal's own precision.
std::unique_ptr<SignalWriter> open_npy_writer(OutputFile& file, const SignalLayout& layout);

}  // namespace pl
