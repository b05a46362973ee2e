#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/shape.h"

namespace pl {

/// What was amiss with a table's rows, and was made good. Each kind of fault gives one warning, which tells
/// of its first line and of how often it came. Under --strict the first is an Error instead.
class TableFaults {
 public:
  enum class Kind { NonFinite, EmptyRow, ShortGap, LongGap, LateRow, Restart, WrongRate, TornLine };

  explicit TableFaults(bool is_strict) : is_strict_(is_strict) {}

  /// `outcome` says what was done about it.
  void note(Kind kind, Index line, const std::string& cause, std::string_view outcome, Index count = 1);
  std::vector<std::string> warnings() const;

 private:
  struct Fault {
    Index line = 0;
    std::string cause;
    std::string outcome;
    Index count = 0;
  };

  bool is_strict_;
  std::map<Kind, Fault> faults_;
};

}  // namespace pl
