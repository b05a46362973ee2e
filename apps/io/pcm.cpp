#include "apps/io/pcm.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "apps/io/text.h"
#include "engine/error.h"

namespace pl {
namespace {

double full_scale(Index bits) { return static_cast<double>(std::int64_t{1} << (bits - 1)); }

}  // namespace

ElementType pcm_type(std::string_view name) {
  std::vector<std::string> names;
  for (const PcmType& type : kPcmTypes) {
    if (type.name == name) return type.element;
    names.emplace_back(type.name);
  }
  throw Error(fmt::format("'{}' is not a type of raw sample", name), suggest(name, names));
}

void decode_pcm(ElementType type, const void* stored, Index count, DType dtype, void* target) {
  decode_elements(type, stored, count, dtype, target);
  if (!type.is_integer()) return;
  with_type(dtype, [&]<class T>(T) {
    const auto step = static_cast<T>(1 / full_scale(8 * type.bytes));
    const T centre = type.kind == ElementType::Kind::Unsigned ? 1 : 0;
    for (T& sample : std::span(static_cast<T*>(target), count)) sample = sample * step - centre;
  });
}

std::int32_t Quantiser::operator()(double sample) {
  if (!(std::abs(sample) <= 1)) {
    ++clipped_;
    if (std::isnan(sample)) return 0;
    peak_ = std::max(peak_, std::abs(sample));
  }
  const double scale = full_scale(bits_);
  return static_cast<std::int32_t>(std::lrint(std::clamp(sample * scale, -scale, scale - 1)));
}

std::vector<std::string> Quantiser::warnings() const {
  if (clipped_ == 0) return {};
  return {fmt::format("{} clipped to fit {} bits, the largest from {:.3g}; lower the gain, or write floats",
                      count_of(clipped_, "sample"), bits_, peak_)};
}

void append_integer(std::string& target, std::uint64_t value, Index bytes, std::endian order) {
  for (Index i = 0; i < bytes; ++i) {
    target += static_cast<char>(value >> 8 * (order == std::endian::little ? i : bytes - 1 - i));
  }
}

}  // namespace pl
