#pragma once

#include "apps/io/signal_reader.h"
#include "config/tensors/element_type.h"

namespace pl {

enum class Packing {
  Array,  ///< Integers keep their values, and missing frames are an error.
  Audio,  ///< Integers are scaled to [-1, 1), and missing frames are a warning.
};

/// Reads frames that follow one another with nothing between, from the file's position on: `info.frames` of
/// them, or else all that there are.
std::unique_ptr<SignalReader> open_packed_reader(InputFile file, SignalInfo info, ElementType element,
                                                 Packing packing);

/// The warning for audio that stops before its header says.
std::string truncation_warning(Frames frames_read);

}  // namespace pl
