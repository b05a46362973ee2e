#pragma once

#include "config/onnx/remedies/change.h"

namespace pl::onnx {

/// The ways to give each input either a time axis or a value. If none lacks one, that is `proposal` alone.
std::vector<Proposal> settle_inputs(OnnxFile& file, const Proposal& proposal);

/// Gives a value to those of `roles` that are no signals. A lone integer may be the clip's length, or
/// something else such as a speaker's number, so there may be two results. The last takes none for a length.
std::vector<Proposal> give_side_inputs(const OnnxFile& file, const Proposal& proposal,
                                       std::vector<InputRole> roles);

bool may_be_length(const InputData& input);

}  // namespace pl::onnx
