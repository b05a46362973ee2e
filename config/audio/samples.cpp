#include "config/audio/samples.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <span>

namespace pl {
namespace {

using Companding = SampleType::Companding;

// A G.711 byte is a small float: a sign, 3 bits of exponent and 4 of mantissa. Mu-law inverts all the bits,
// and A-law every other one.
constexpr int kMuLawBias = 132;
constexpr int kALawInversion = 0x55;

/// The 16-bit sample in the middle of a byte's step.
int expand(Companding law, int byte) {
  const int bits = byte ^ (law == Companding::MuLaw ? 0x7F : kALawInversion);
  const int exponent = bits >> 4 & 7, mantissa = bits & 15;
  const int magnitude = law == Companding::MuLaw ? ((8 * mantissa + kMuLawBias) << exponent) - kMuLawBias
                        : exponent == 0          ? 16 * mantissa + 8
                                                 : (8 * mantissa + 132) << exponent;
  return (bits & 0x80) != 0 ? magnitude : -magnitude;
}

void decode_companded(Companding law, std::string_view stored, DType dtype, void* target) {
  with_type(dtype, [&]<class T>(T) {
    std::transform(stored.begin(), stored.end(), static_cast<T*>(target),
                   [&](unsigned char byte) { return static_cast<T>(expand(law, byte)) / 32768; });
  });
}

}  // namespace

std::uint8_t compand(Companding law, std::int32_t sample) {
  const bool is_mu = law == Companding::MuLaw;
  const auto magnitude = static_cast<unsigned>(std::min(std::abs(sample) + (is_mu ? kMuLawBias : 0), 0x7FFF));
  const auto exponent = static_cast<unsigned>(std::bit_width(magnitude >> 8));
  const unsigned mantissa = magnitude >> (!is_mu && exponent == 0 ? 4 : exponent + 3) & 15;
  return ((sample < 0 ? 0 : 0x80) | exponent << 4 | mantissa) ^ (is_mu ? 0x7F : kALawInversion);
}

void decode_pcm(ElementType type, const void* stored, Index count, DType dtype, void* target) {
  decode_elements(type, stored, count, dtype, target);
  if (!type.is_integer()) return;
  with_type(dtype, [&]<class T>(T) {
    const T step = 1 / static_cast<T>(std::int64_t{1} << (8 * type.bytes - 1));
    const T centre = type.kind == ElementType::Kind::Unsigned ? 1 : 0;
    for (T& sample : std::span(static_cast<T*>(target), count)) sample = sample * step - centre;
  });
}

PcmDecoder::PcmDecoder(ByteSource& source, SampleType sample, AudioInfo info)
    : source_(source), sample_(sample), end_(info.frames) {
  info_ = info;
  info_.precision = sample.element.precision();
}

Frames PcmDecoder::read(DType dtype, void* target, Frames most) {
  if (end_) most = std::min(most, *end_ - frames_read_);
  if (most == 0) return 0;
  const Index frame_bytes = info_.channels * sample_.element.bytes;
  const std::string_view bytes = source_.peek((source_.size() ? most : 1) * frame_bytes);
  const Frames frames = std::min<Frames>(most, std::ssize(bytes) / frame_bytes);
  if (frames == 0 && end_) {
    note(AudioDamage::truncated(frames_read_));
  } else if (frames == 0 && !bytes.empty()) {
    note({fmt::format("it ends {} byte{} into a frame, which was left out", bytes.size(),
                      bytes.size() == 1 ? "" : "s"),
          "check its format and channels"});
  }
  if (sample_.companding == Companding::None) {
    decode_pcm(sample_.element, bytes.data(), frames * info_.channels, dtype, target);
  } else {
    decode_companded(sample_.companding, bytes.substr(0, frames * frame_bytes), dtype, target);
  }
  source_.skip(frames * frame_bytes);
  frames_read_ += frames;
  return frames;
}

std::optional<double> PcmDecoder::progress() const {
  return source_.size() ? fraction_of(source_.position(), source_.size()) : fraction_of(frames_read_, end_);
}

}  // namespace pl
