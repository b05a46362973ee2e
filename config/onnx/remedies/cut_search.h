#pragma once

#include "config/onnx/remedies/change.h"
#include "config/onnx/remedies/obstacle.h"

namespace pl::onnx {

/// The earliest tensor from which the rest of the model streams, or if no single one will do, the earliest
/// few. `obstacle` is what stands in the way of `variant`, whose inputs are settled. Unless it `may_measure`,
/// it gives up at the first tensor whose shape would take an import to find.
std::optional<Proposal> search_cuts(OnnxFile& file, const Variant& variant, const Obstacle& obstacle,
                                    bool may_measure);

}  // namespace pl::onnx
