#pragma once

#include <optional>
#include <string>

#include "config/tensors/element_type.h"
#include "engine/op.h"

namespace pl {

/// How a WAV is to be written.
struct WavLayout {
  ElementType sample;
  Index channels = 0;
  Index rate = 0;
  bool is_pipe = false;
  /// Whether the header has a spare chunk, which can become RF64's table of sizes.
  bool has_room_for_rf64 = false;

  Index frame_bytes() const { return channels * sample.bytes; }
};

/// All that comes before the samples. Its length does not depend on `frames`.
std::string format_wav_header(const WavLayout& wav, std::optional<Frames> frames);

}  // namespace pl
