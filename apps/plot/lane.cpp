#include "apps/plot/lane.h"

namespace pl {

std::unique_ptr<PlotLane> make_lane(const SignalLayout& layout) {
  if (layout.events != EventKind::None) return make_event_lane(layout);
  constexpr Index kMostTraces = 12;
  return layout.type.size() <= kMostTraces ? make_waveform_lane(layout) : make_spectrogram_lane(layout.type);
}

}  // namespace pl
