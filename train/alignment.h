#pragma once

#include <optional>

#include "engine/op.h"

namespace pl {

/// Where the linear impulse response between two signals begins, which may be well before its peak.
struct Onset {
  Frames lag;
  Frames peak;
  /// False if distortion or noise buries all but the peak, so that the response may begin sooner.
  bool is_sharp = true;
};

/// Both signals are [time, frame...] at one rate. Nothing if no response stands out.
std::optional<Onset> find_onset(const Tensor& cause, const Tensor& response);

}  // namespace pl
