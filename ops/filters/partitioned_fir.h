#pragma once

#include <span>

#include "pulse/plan/streamable.h"

namespace pl {

/// The step of a FIR whose first blocks[0] taps are zero, by overlap-save. `taps` is [count, columns], and
/// element i of a frame takes column i % columns.
std::unique_ptr<Step> make_partitioned_fir_step(const Tensor& taps, std::span<const Frames> blocks,
                                                const FrameType& frame);

/// Its multiply-adds for one element of a frame.
double partitioned_fir_macs(Frames taps, std::span<const Frames> blocks);

}  // namespace pl
