#include "engine/quantize.h"

#include <fmt/format.h>

#include "engine/error.h"

namespace pl {

Quantize parse_quantize(std::string_view name) {
  for (const Quantize quantize : {Quantize::Float16, Quantize::Int8}) {
    if (name == to_string(quantize)) return quantize;
  }
  throw Error(fmt::format("weights cannot be quantized to '{:.40}'", name), "use float16 or int8");
}

}  // namespace pl
