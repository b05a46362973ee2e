#pragma once

#include "train/fit.h"

namespace pl {

/// An SVG document with the training and held-out losses against the step, on a logarithmic scale.
std::string draw_loss_plot(const FitResult& result, std::string_view title, bool has_held_out);

}  // namespace pl
