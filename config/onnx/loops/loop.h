#pragma once

#include "config/onnx/importer.h"

// Loop and Scan. Both become a LoopNode, whose body is then imported once for all its steps (rolled.h), or
// once for each (`unroll`).

namespace pl::onnx {

struct LoopNode {
  /// A value that the body takes, and gives back for the next step.
  struct Carried {
    std::string input;
    std::string output;
    Value initial;
  };

  const Operands& in;
  const Body& body;
  /// The most steps that it takes.
  Length most_steps;
  /// The body's names for the step's number and for whether it goes on. Each is empty if it has none.
  std::string number;
  std::string condition_input;
  std::string condition_output;
  /// Whether it takes its first step, if the signal decides that.
  std::optional<Value> first_condition;
  std::vector<Carried> carried;
  /// Inputs of the body that get one position along the first axis of a tensor in each step.
  NamedValues scanned;
  /// Outputs of the body that are stacked along a new first axis.
  std::vector<std::string> gathered;

  /// Whether the node's output is needed: the last of each carried value, and then each gathered one.
  bool wants(std::size_t output) const { return in.wants(output); }
};

/// Imports the body once for each step. Anything goes, but the steps must be few enough to write out.
Results unroll(const LoopNode& loop);

Results import_loop(const Operands& in, const Body& body);
Results import_scan(const Operands& in, const Body& body);

}  // namespace pl::onnx
