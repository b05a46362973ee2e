#pragma once

#include "apps/io/signal_reader.h"
#include "config/audio/samples.h"

namespace pl {

std::unique_ptr<SignalReader> open_audio_reader(InputFile file);

/// Reads samples that have no header, as frames of this shape.
std::unique_ptr<SignalReader> open_pcm_reader(InputFile file, SampleType sample, const Shape& shape);

}  // namespace pl
