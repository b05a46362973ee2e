#pragma once

#include <exception>

#include "config/onnx/operator.h"

namespace pl::onnx {

/// The result of a node that was refused, or that reads a pending value, if it is one of the ops that
/// statistics over time are made of. It may be pending itself, and then keeps `refusal`. See
/// lowering/statistics/pending.h.
std::optional<Value> import_pending(const Operands& in, const std::exception_ptr& refusal);

}  // namespace pl::onnx
