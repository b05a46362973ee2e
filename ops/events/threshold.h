#pragma once

#include <optional>
#include <vector>

#include "ops/spec/op_spec.h"

namespace pl {

/// A level that a detector compares its input with: one number, or one for each channel. If any of them is a
/// live parameter, they all come frame by frame, as a further input of the detector.
struct Threshold {
  /// The numbers as written, with each parameter's first value.
  std::vector<double> values;
  std::optional<Index> input;

  /// One channel's threshold in each frame of a call.
  template <class T>
  struct Track {
    double fixed;
    const T* live;
    Index stride;

    double operator[](Frames i) const { return live ? live[i * stride] : fixed; }
  };

  double written(Index channel) const { return values[position(channel)]; }

  /// `frame_of(input)` points to the first of the frames.
  template <class T, class FrameOf>
  Track<T> from(Index channel, const FrameOf& frame_of) const {
    return {written(channel), input ? frame_of(*input) + position(channel) : nullptr, std::ssize(values)};
  }
  template <class FrameOf>
  double at(Index channel, const FrameOf& frame_of) const {
    return input ? frame_of(*input)[position(channel)] : written(channel);
  }

 private:
  Index position(Index channel) const { return values.size() == 1 ? 0 : channel; }
};

/// Reads an attribute that is there. A live one is added to the request's inputs.
Threshold read_threshold(NodeRequest& request, std::string_view attribute);

}  // namespace pl
