#pragma once

#include "config/onnx/operator.h"

namespace pl::onnx {

/// The positions along `axis` of the best `count` elements.
Value ranking(const Value& x, Index axis, Index count, bool largest, bool prefer_last);

/// The integers from 0 to below `size` along `axis`, in a constant of `rank` whose other axes have size 1.
Value axis_numbers(Builder& builder, Index rank, Index axis, Index size);

/// As NumPy's take_along_axis, and ONNX's GatherElements.
Value take_along_axis(const Value& data, const Value& indices, Index axis);

/// As Gather along the first axis.
Value take_rows(const Value& table, const Value& indices);

}  // namespace pl::onnx
