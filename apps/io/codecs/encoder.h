#pragma once

#include "apps/io/signal_writer.h"

namespace pl {

/// Writes audio in a format other than WAV, through libsndfile. Throws an Error if this build was made
/// without it.
std::unique_ptr<SignalWriter> open_encoder(OutputFile& file, std::string_view format, const FrameType& type,
                                           int rate, std::optional<Index> bits);

}  // namespace pl
