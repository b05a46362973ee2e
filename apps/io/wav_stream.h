#pragma once

// WAV on a pipe. libsndfile cannot write one, and in reading waits for whole blocks and stops at the 2 or
// 4 GB that stand in for an unknown length.

#include "apps/io/signal_reader.h"
#include "config/tensors/element_type.h"

namespace pl {

struct WavHeader {
  ElementType sample;
  Index channels = 0;
  double rate = 0;
  /// Absent if the writer could not know.
  std::optional<Frames> frames;
  /// Where the samples begin.
  Index bytes = 0;
};

bool starts_as_wav(InputFile& file);

/// Waits for the header, but does not consume it.
WavHeader peek_wav_header(InputFile& file);

std::unique_ptr<SignalReader> open_wav_stream(InputFile file);

/// The header of a WAV of unknown length.
std::string format_wav_header(ElementType sample, Index channels, Index rate);

}  // namespace pl
