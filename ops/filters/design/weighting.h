#pragma once

#include <vector>

#include "ops/filters/design/sections.h"

namespace pl {

/// The curve 'A' or 'C' of IEC 61672, or 'K' of ITU-R BS.1770. Throws if the rate is too low for it.
std::vector<Section> weighting_sections(char curve, double rate);

}  // namespace pl
