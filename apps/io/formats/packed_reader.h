#pragma once

#include "apps/io/signal_reader.h"
#include "config/tensors/element_type.h"

namespace pl {

/// Reads the `info.frames` frames of an array in C order, from the file's position on. Integers keep their
/// values, and missing frames are an error.
std::unique_ptr<SignalReader> open_packed_reader(InputFile file, SignalInfo info, ElementType element);

}  // namespace pl
