#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "config/tensors/element_type.h"

namespace pl {

/// A type of audio sample, under ffmpeg's name for it.
struct PcmType {
  std::string_view name;
  ElementType element;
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
};

/// Throws an Error that lists the names if there is no such type.
ElementType pcm_type(std::string_view name);

/// `decode_elements`, with integers scaled to [-1, 1).
void decode_pcm(ElementType type, const void* stored, Index count, DType dtype, void* target);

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

/// Appends the low `bytes` bytes of an integer.
void append_integer(std::string& target, std::uint64_t value, Index bytes,
                    std::endian order = std::endian::little);

}  // namespace pl
