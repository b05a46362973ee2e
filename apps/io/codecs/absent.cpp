#include <fmt/format.h>

#include "apps/io/codecs/encoder.h"
#include "engine/error.h"

namespace pl {

std::unique_ptr<SignalWriter> open_encoder(OutputFile& /*file*/, std::string_view format,
                                           const FrameType& /*type*/, int /*rate*/,
                                           std::optional<Index> /*bits*/) {
  throw Error(fmt::format("this pulseline was built without the codec for {}", format),
              "write a .wav, or build it with -DPULSELINE_AUDIO_FILES=ON");
}

}  // namespace pl
