#pragma once

#include "api/pipeline.h"
#include "train/options.h"

namespace pl {

struct RecordedSignal {
  /// What messages call it.
  std::string place;
  /// [time, frame...]
  Tensor frames;
};

/// What went into a device, in the order of the pipeline's inputs, and what came out.
struct Recording {
  std::vector<RecordedSignal> inputs;
  RecordedSignal target;
  /// The frames by which the target's length may differ from the output's, as it does after resampling.
  Frames length_slack = 0;

  std::vector<Tensor> input_frames() const;
};

/// Throws an Error if a signal does not suit its input or the first output, is not finite, or is silent.
void check_recordings(const Plan& plan, std::span<const Recording> recordings);

/// The frames by which the target lags the pipeline's first output, whose receptive field is `context` frames
/// more than one. Throws an Error if that cannot be told.
Frames measure_latency(const Pipeline& pipeline, std::span<const Recording> recordings, Frames context);

}  // namespace pl
