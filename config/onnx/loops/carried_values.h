#pragma once

#include "config/onnx/loops/loop.h"

namespace pl::onnx {

/// What a loop's body does with a value that it carries. Exporters carry much that is no recurrent state.
struct CarriedRole {
  enum class Kind {
    State,
    Unchanged,
    Counter,   ///< an integer to which each step adds `increment`
    Appended,  ///< a sequence to which each step adds an item
    Joined,    ///< a tensor to whose end each step joins a piece
    Written,   ///< a tensor of which each step overwrites a row, as `y[t] = ...` does
  };

  Kind kind = Kind::State;
  double increment = 0;
  /// For the last three, the node that does so.
  const NodeData* node = nullptr;
};

/// One for each of the loop's carried values.
std::vector<CarriedRole> find_carried_roles(const LoopNode& loop);

}  // namespace pl::onnx
