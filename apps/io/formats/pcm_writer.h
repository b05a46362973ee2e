#pragma once

#include "apps/io/signal_writer.h"
#include "config/audio/samples.h"

namespace pl {

/// Writes interleaved samples and nothing else.
std::unique_ptr<SignalWriter> open_pcm_writer(OutputFile& file, const SignalLayout& layout,
                                              SampleType sample);

}  // namespace pl
