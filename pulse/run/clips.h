#pragma once

#include <functional>

#include "pulse/run/stream.h"

namespace pl {

/// Streams whole signals, each [time, frame...], to their end, and returns the outputs in that form.
/// `next_chunk` gives the most frames of the first input to offer in each push; the default is all.
std::vector<Tensor> stream_clips(Stream& stream, std::span<const Tensor> inputs,
                                 const std::function<Frames()>& next_chunk = {});

}  // namespace pl
