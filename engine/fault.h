#pragma once

#include "engine/error.h"
#include "engine/op.h"

namespace pl {

/// A frame for which an op has no result, such as one that holds an index past the end of a table. It is
/// plain data, so that a step can report it in real time, and it becomes an Error later.
struct Fault {
  /// What is wrong and how to mend it: string literals in fmt's syntax, which may name {value} and {bound}.
  /// A null cause means no fault.
  const char* cause = nullptr;
  const char* remedy = nullptr;
  double value = 0;
  double bound = 0;

  explicit operator bool() const { return cause != nullptr; }

  /// "at frame 12, cause; remedy", where the frame is one of the op's result. The caller adds the node.
  Error at_frame(Frames frame) const;
};

}  // namespace pl
