#include "apps/io/formats/audio_writer.h"

#include <fmt/format.h>

#include <cmath>

#include "apps/io/codecs/encoder.h"
#include "apps/io/formats/pcm.h"
#include "apps/io/formats/wav_writer.h"
#include "engine/error.h"

namespace pl {
namespace {

constexpr std::string_view kWriteAnArray = "write a .npy or a .csv instead";

int whole_rate(const SignalLayout& layout) {
  if (!layout.rate) {
    throw Error(fmt::format("audio needs a rate, and output '{}' has none", layout.name),
                fmt::format("give the input's with --rate, or {}", kWriteAnArray));
  }
  const double rate = std::round(*layout.rate);
  if (rate < 1 || rate > INT32_MAX || std::abs(rate - *layout.rate) > 1e-9 * rate) {
    throw Error(fmt::format("audio needs a whole number of frames a second, and output '{}' has {:.10g}",
                            layout.name, *layout.rate),
                kWriteAnArray);
  }
  return static_cast<int>(rate);
}

void check_channels(const SignalLayout& layout) {
  constexpr Index kMostChannels = 1024;
  if (without_unit_axes(layout.type.shape).size() > 1 || layout.type.size() > kMostChannels) {
    throw Error(fmt::format("audio has one axis of up to {} channels, and output '{}' has frames of {}",
                            kMostChannels, layout.name, to_string(layout.type.shape)),
                kWriteAnArray);
  }
}

}  // namespace

std::unique_ptr<SignalWriter> open_audio_writer(OutputFile& file, std::string_view format,
                                                const SignalLayout& layout, std::optional<Index> bits) {
  const int rate = whole_rate(layout);
  check_channels(layout);
  if (format != "wav") return open_encoder(file, format, layout.type, rate, bits);
  return open_wav_writer(file, layout,
                         bits ? ElementType{ElementType::Kind::Signed, *bits / 8} : pcm_type("f32le"), rate);
}

}  // namespace pl
