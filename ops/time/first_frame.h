#pragma once

#include "pulse/plan/streamable.h"
#include "pulse/time/ratio.h"

namespace pl {

/// A signal made from the first frame of another, for models that repeat or subtract how a clip begins.
struct FirstFrameParams {
  /// Its frames for each of the input's, and its length.
  Ratio ratio;
  Length length;
  /// A bound on how many frames of the input it can be ahead by, since it waits only for the first.
  Frames lead = 0;
  /// Without this, every frame is the input's first. With it, that one is [run, rest...]: it gives the first
  /// `run` frames, and zeros follow.
  std::optional<Frames> run;
};

OpPtr make_first_frame(FirstFrameParams params);

}  // namespace pl
