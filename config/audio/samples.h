#pragma once

#include <cstdint>

#include "config/audio/decoder.h"
#include "config/tensors/element_type.h"

namespace pl {

/// How one sample of uncompressed audio is stored.
struct SampleType {
  /// The telephone's G.711 packs 14 or 13 bits into a byte, in steps that grow with the level.
  enum class Companding { None, MuLaw, ALaw };

  ElementType element;
  Companding companding = Companding::None;
};

/// Converts `count` stored samples to `dtype`, with integers scaled to [-1, 1).
void decode_pcm(ElementType type, const void* stored, Index count, DType dtype, void* target);

/// The G.711 byte for a 16-bit sample.
std::uint8_t compand(SampleType::Companding law, std::int32_t sample);

/// Reads interleaved samples from the source's position on: `info.frames` frames, or else all that there are.
class PcmDecoder : public AudioDecoder {
 public:
  PcmDecoder(ByteSource& source, SampleType sample, AudioInfo info);

  Frames read(DType dtype, void* target, Frames most) override;
  std::optional<double> progress() const override;

 protected:
  ByteSource& source_;
  SampleType sample_;
  Frames frames_read_ = 0;
  /// The value of `frames_read_` at which to stop.
  std::optional<Frames> end_;
};

}  // namespace pl
