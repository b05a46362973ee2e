#pragma once

#include "apps/io/signal_reader.h"

namespace pl {

/// Reads a `.npy` whose first axis is time.
std::unique_ptr<SignalReader> open_npy_reader(InputFile file);

}  // namespace pl
