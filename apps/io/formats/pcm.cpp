#include "apps/io/formats/pcm.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "apps/io/text.h"
#include "engine/error.h"

namespace pl {
namespace {

double full_scale(Index bits) { return static_cast<double>(std::int64_t{1} << (bits - 1)); }

}  // namespace

SampleType raw_sample_type(std::string_view name) {
  std::vector<std::string> names;
  for (const PcmType& type : kPcmTypes) {
    if (type.name == name) return {type.element, type.companding};
    names.emplace_back(type.name);
  }
  throw Error(fmt::format("'{}' is not a type of raw sample", name), suggest(name, names));
}

ElementType pcm_type(std::string_view name) {
  const SampleType type = raw_sample_type(name);
  if (type.companding == SampleType::Companding::None) return type.element;
  throw Error(fmt::format("'{}' is read only from files and pipes", name),
              "send linear samples, such as s16le");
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

}  // namespace pl
