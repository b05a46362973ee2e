#include "apps/plot/lane.h"

namespace pl {

std::unique_ptr<Lane> make_lane(const SignalLayout& layout) {
  constexpr Index kMostTraces = 12;
  return layout.type.size() <= kMostTraces ? make_waveform_lane(layout.type)
                                           : make_spectrogram_lane(layout.type);
}

}  // namespace pl
