#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/shape.h"

namespace pl {

/// Text in aligned columns, for a terminal.
class TextTable {
 public:
  /// One character a column: '<' to align it left, '>' right.
  explicit TextTable(std::string alignments) : alignments_(std::move(alignments)) {}

  void add(std::vector<std::string> row);
  void print() const;

 private:
  std::string alignments_;
  std::vector<std::vector<std::string>> rows_;
};

/// "512 B", "1.5 KiB"
std::string format_bytes(Index bytes);
/// "21,120", "0.25"
std::string format_count(double count);

}  // namespace pl
