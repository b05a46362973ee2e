#pragma once

#include <string_view>
#include <vector>

#include "engine/counted_vector.h"
#include "ops/filters/design/sections.h"

namespace pl {

/// One filter of an equaliser, or its preamp.
struct EqualizerBand {
  Section section;
  /// The channels that it filters, from 0; none stands for all.
  CountedVector<Index> channels;
};

/// The bands, in order, that a text in Equalizer APO's format asks for. Throws an Error with the line for a
/// command that cannot be followed. As in Equalizer APO, a line that is no command is a comment.
CountedVector<EqualizerBand> read_apo_text(std::string_view text, double rate, Index channels);

}  // namespace pl
