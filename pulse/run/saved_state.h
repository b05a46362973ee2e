#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "engine/op.h"

namespace pl {

/// What a stream needs to carry on, in terms that do not depend on the pulse, the rewrites or the CPU. The
/// delay lines are not among it: replaying the recent frames rebuilds them.
struct SavedState {
  struct Record {
    /// The frames so far.
    Frames count = 0;
    /// The bytes of the last of them.
    std::string frames;
    std::string state;
  };

  /// As in Plan.
  std::uint64_t identity = 0;
  Frames tick = 0;
  std::int64_t non_finite = 0;
  /// "input/NAME", "output/NAME", "parameter/NAME", and "node/NAME" for each node that has state. Whoever
  /// wraps a stream may add records of its own, which `restore` ignores.
  std::map<std::string, Record> records;
};

}  // namespace pl
