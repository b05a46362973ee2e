#pragma once

#include <initializer_list>

#include "ops/filters/design/band.h"
#include "ops/spec/op_spec.h"

// Attributes that filters, spectra and detectors share. Those in seconds or Hz need the signal's rate.

namespace pl {

/// A node's frames a second. Throws if that is not known.
double rate_of(const NodeRequest& request, NodeId node);
inline double input_rate(const NodeRequest& request) { return rate_of(request, request.inputs[0]); }

/// An attribute in seconds, as the nearest count of the input's frames.
Frames read_seconds(const NodeRequest& request, std::string_view attribute);
/// A length that is given either in frames, as `attribute`, or as `seconds`.
Frames read_frames_or_seconds(const NodeRequest& request, std::string_view attribute);

/// `count` rising frequencies from the attribute `frequency`, in cycles a frame.
std::vector<double> read_frequencies(const NodeRequest& request, std::size_t count);

Attribute band_type_attribute();
FilterBand::Type read_band_type(const NodeRequest& request);
/// Reads `type` and `frequency`.
FilterBand read_band(const NodeRequest& request);

/// A node's inputs, and then its `value`, constant or live, if it has one.
std::vector<NodeId> inputs_and_value(const NodeRequest& request);
/// Gives all the operands one shape, by NumPy's rules.
void broadcast_together(const NodeRequest& request, std::vector<NodeId>& operands);

/// For attributes that depend on one another: each of these must be there, or none may go with `other`.
void require(const NodeRequest& request, std::initializer_list<std::string_view> attributes,
             std::string_view remedy);
void forbid(const NodeRequest& request, std::initializer_list<std::string_view> attributes,
            std::string_view other);

void check_finite(const Tensor& tensor, std::string_view attribute);

}  // namespace pl
