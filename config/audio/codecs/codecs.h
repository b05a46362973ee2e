#pragma once

#include "config/audio/wav.h"

namespace pl {

/// Opens audio that needs a codec library, from a source that is not a pipe. `wav` is its header, if it is a
/// compressed WAV. Throws an Error if this build was made without those libraries.
std::unique_ptr<AudioDecoder> open_with_codecs(const ByteSource& source, const std::optional<WavHeader>& wav);

}  // namespace pl
