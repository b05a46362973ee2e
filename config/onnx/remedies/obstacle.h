#pragma once

#include "config/onnx/onnx_file.h"
#include "pulse/time/ratio.h"

namespace pl::onnx {

/// What stood in the way of one import.
struct Obstacle {
  /// Absent if nothing did.
  std::optional<Error> error;

  /// The first node that was refused, if any. It has no name otherwise.
  struct {
    std::string name;
    std::string type;
    /// How many of its inputs are not constant, and for each its sizes: of each axis, and then of all
    /// together.
    Index operands = 0;
    Lengths sizes;
    /// What its constant inputs may have recorded of those: their own sizes, and their whole numbers.
    std::set<Index> numbers;
  } node;
  /// The tensors that could not be made, for that or any other reason.
  std::set<std::string> missing;
  /// Whether any node has an op that is not supported.
  bool has_unknown_ops = false;

  /// Fills in all but the error.
  Watcher watcher();
  /// Whether the error's message has these words.
  bool says(std::string_view words) const;
};

/// The outcome of importing and planning a variant.
struct Attempt : Obstacle {
  Attempt(OnnxFile& file, const Variant& variant);

  bool works() const { return !error; }
  /// Of the first output, as in Timing, if it works.
  Ratio rate() const;

  /// Empty unless the import itself succeeded.
  Graph graph;
};

}  // namespace pl::onnx
