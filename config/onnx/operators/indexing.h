#pragma once

#include "config/onnx/operator.h"

namespace pl::onnx {

/// The positions along `axis` of the best `count` elements.
Value ranking(const Value& x, Index axis, Index count, bool largest, bool prefer_last);

/// As NumPy's take_along_axis, and ONNX's GatherElements.
Value take_along_axis(const Value& data, const Value& indices, Index axis);

/// As Gather along the first axis.
Value take_rows(const Value& table, const Value& indices);

}  // namespace pl::onnx
