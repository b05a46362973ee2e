#pragma once

#include <optional>

#include "engine/op.h"

namespace pl {

/// The frames by which the start of `response`'s reaction lags `cause`: where the linear impulse response
/// between the two begins, which may be well before its peak. Both are [time, frame...] at one rate. Nothing
/// if no such response stands out.
std::optional<Frames> find_onset(const Tensor& cause, const Tensor& response);

}  // namespace pl
