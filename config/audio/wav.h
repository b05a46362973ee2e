#pragma once

// WAV, in a file or on a pipe. libsndfile waits for whole blocks, and believes the sizes that a recorder
// writes before it knows the length.

#include "config/audio/samples.h"

namespace pl {

/// The format tags of a `fmt` chunk.
struct WavEncoding {
  static constexpr Index kInteger = 1;
  static constexpr Index kFloat = 3;
  static constexpr Index kALaw = 6;
  static constexpr Index kMuLaw = 7;
  static constexpr Index kMpeg = 0x50;
  static constexpr Index kMp3 = 0x55;
  static constexpr Index kExtensible = 0xFFFE;
};

constexpr Index kUnknownWavSize = 0xFFFF'FFFF;

/// Whether a size is what a program writes when it cannot know the length. sox writes just under 2^31
/// (rounded down to whole frames), arecord 2^31, and ffmpeg 2^32 - 1.
constexpr bool is_unknown_wav_size(Index bytes) {
  return (bytes >= 0x7FFF'0000 && bytes <= 0x8000'0000) || bytes == kUnknownWavSize;
}

struct WavHeader {
  Index encoding = 0;
  /// Absent if the audio is compressed.
  std::optional<SampleType> sample;
  Index channels = 0;
  double rate = 0;
  /// Where the samples begin.
  Index bytes = 0;
  /// Absent if the writer did not know.
  std::optional<Index> data_bytes;
};

bool starts_as_wav(ByteSource& source);

/// Waits for the header, but does not consume it.
WavHeader peek_wav_header(ByteSource& source);

/// Reads the samples after a header that has been peeked, and those of any WAVs that were joined to the file.
std::unique_ptr<AudioDecoder> open_wav(ByteSource& source, const WavHeader& header);

}  // namespace pl
