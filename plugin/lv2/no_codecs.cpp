// A bundle holds its audio as plain WAV. With this defined here, the linker leaves out config/audio/codecs,
// and so a host needs neither libsndfile nor its codecs.

#include "config/audio/codecs/codecs.h"
#include "engine/error.h"

namespace pl {

std::unique_ptr<AudioDecoder> open_with_codecs(const ByteSource& /*source*/,
                                               const std::optional<WavHeader>& /*wav*/) {
  throw Error("this is not a plain WAV", "make the bundle again with 'pulseline plugin'");
}

}  // namespace pl
