#pragma once

#include "apps/io/signal_reader.h"

namespace pl {

/// Reads any audio file that libsndfile knows. It must not be a pipe.
std::unique_ptr<SignalReader> open_audio_reader(const std::filesystem::path& path);

}  // namespace pl
