#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "config/audio/samples.h"

namespace pl {

/// A type of audio sample, under ffmpeg's name for it.
struct PcmType {
  std::string_view name;
  ElementType element;
  SampleType::Companding companding = SampleType::Companding::None;
};

constexpr PcmType kPcmTypes[] = {
    {"u8", {ElementType::Kind::Unsigned, 1}},
    {"s8", {ElementType::Kind::Signed, 1}},
    {"s16le", {ElementType::Kind::Signed, 2}},
    {"s24le", {ElementType::Kind::Signed, 3}},
    {"s32le", {ElementType::Kind::Signed, 4}},
    {"f32le", {ElementType::Kind::Float, 4}},
    {"f64le", {ElementType::Kind::Float, 8}},
    {"s16be", {ElementType::Kind::Signed, 2, std::endian::big}},
    {"s24be", {ElementType::Kind::Signed, 3, std::endian::big}},
    {"s32be", {ElementType::Kind::Signed, 4, std::endian::big}},
    {"f32be", {ElementType::Kind::Float, 4, std::endian::big}},
    {"f64be", {ElementType::Kind::Float, 8, std::endian::big}},
    {"mulaw", {ElementType::Kind::Unsigned, 1}, SampleType::Companding::MuLaw},
    {"alaw", {ElementType::Kind::Unsigned, 1}, SampleType::Companding::ALaw},
};

/// Throws an Error that lists the names if there is no such type.
SampleType raw_sample_type(std::string_view name);
/// The same, for a reader of linear samples only.
ElementType pcm_type(std::string_view name);

/// Rounds samples to signed integers, and keeps count of those that do not fit.
class Quantiser {
 public:
  explicit Quantiser(Index bits) : bits_(bits) {}

  std::int32_t operator()(double sample);
  /// One warning if anything was clipped.
  std::vector<std::string> warnings() const;

 private:
  Index bits_;
  Index clipped_ = 0;
  double peak_ = 0;
};

/// Stores the low `bytes` bytes of an integer.
inline void store_integer(char* target, std::uint64_t value, Index bytes, std::endian order) {
  for (Index i = 0; i < bytes; ++i)
    target[i] = static_cast<char>(value >> 8 * (order == std::endian::little ? i : bytes - 1 - i));
}

}  // namespace pl
