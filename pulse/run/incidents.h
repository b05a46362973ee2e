#pragma once

#include <string>
#include <vector>

#include "engine/fault.h"

namespace pl {

/// What has gone wrong inside a stream since it was made, reset or restored. The nodes' names belong to the
/// plan.
struct Incidents {
  /// A frame of a node's result.
  struct Place {
    const std::string* node = nullptr;
    Frames frame = 0;
  };

  /// The fault that stopped the stream, if one has.
  Fault fault;
  Place fault_place;
  /// How often a node's recurrent state turned NaN or infinite and so started again, and where it first did.
  std::int64_t restarts = 0;
  Place first_restart;
  /// How many numbers in the outputs were NaN or infinite.
  std::int64_t non_finite_outputs = 0;

  /// The fault, with its node and frame.
  Error fault_error() const;
  void throw_if_faulted() const {
    if (fault) throw fault_error();
  }

  bool has_warnings() const { return restarts > 0 || non_finite_outputs > 0; }
  /// A sentence for the restarts and one for the outputs, where there were any.
  std::vector<std::string> warnings() const;

  /// Takes in those of another stream, such as another channel of the same file.
  void add(const Incidents& other);
};

}  // namespace pl
