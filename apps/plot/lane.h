#pragma once

#include "apps/io/signal_writer.h"
#include "apps/plot/svg.h"

namespace pl {

/// The picture of one signal. It takes frames as a file does, and keeps only what it needs to draw them.
class PlotLane : public SignalWriter {
 public:
  /// The frames so far.
  virtual Frames length() const = 0;

  /// SVG elements that fill `box`, in which each frame is `frame_width` pixels wide.
  virtual std::string draw(const Box& box, double frame_width) const = 0;
};

/// Marks for events, traces for a few channels, and a spectrogram for frames with more values.
std::unique_ptr<PlotLane> make_lane(const SignalLayout& layout);

std::unique_ptr<PlotLane> make_event_lane(const SignalLayout& layout);
std::unique_ptr<PlotLane> make_waveform_lane(const SignalLayout& layout);
std::unique_ptr<PlotLane> make_spectrogram_lane(const FrameType& type);

}  // namespace pl
