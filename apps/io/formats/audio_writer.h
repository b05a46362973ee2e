#pragma once

#include "apps/io/signal_writer.h"

namespace pl {

/// Writes the audio format with this name. Samples are float32 where the format allows, or 24 bits in FLAC,
/// unless `bits` asks for integers. Throws an Error if the format cannot hold the signal.
std::unique_ptr<SignalWriter> open_audio_writer(OutputFile& file, std::string_view format,
                                                const SignalLayout& layout, std::optional<Index> bits);

}  // namespace pl
