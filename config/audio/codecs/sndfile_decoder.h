#pragma once

#include "config/audio/codecs/cursor.h"
#include "config/audio/wav.h"

namespace pl {

/// What a load is charged each time that one file is opened again.
constexpr double kStepsToOpenAudio = 1e6;

/// Any format that libsndfile reads, from a whole source or from a part of one.
std::unique_ptr<AudioDecoder> open_sndfile(const ByteSource& source);
std::unique_ptr<AudioDecoder> open_sndfile(const ByteSource& source, ByteRange range);

/// A compressed WAV whose writer did not fill in its size.
std::unique_ptr<AudioDecoder> open_unsized_wav(const ByteSource& source, const WavHeader& header);

}  // namespace pl
