#pragma once

#include "apps/io/signal_writer.h"
#include "config/tensors/element_type.h"

namespace pl {

/// Writes a WAV. On a pipe its header states no length, and in a file that passes 4 GB it becomes RF64.
std::unique_ptr<SignalWriter> open_wav_writer(OutputFile& file, const SignalLayout& layout,
                                              ElementType sample, Index rate);

}  // namespace pl
