#pragma once

#include <functional>

#include "pulse/run/queued_stream.h"

namespace pl {

/// Streams whole signals, each [time, frame...], to their end, and returns the outputs in that form.
/// `next_chunk` gives the most frames of the first input to process at a time; the default is all.
std::vector<Tensor> stream_clips(QueuedStream& stream, std::span<const Tensor> inputs,
                                 const std::function<Frames()>& next_chunk = {});

}  // namespace pl
