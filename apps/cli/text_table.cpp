#include "apps/cli/text_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "apps/io/text.h"

namespace pl {

void TextTable::add(std::vector<std::string> row) {
  row.resize(alignments_.size());
  for (std::string& cell : row) cell = printable(cell);
  rows_.push_back(std::move(row));
}

void TextTable::print() const {
  std::vector<std::size_t> widths(alignments_.size());
  for (const auto& row : rows_) {
    for (std::size_t c = 0; c < row.size(); ++c) widths[c] = std::max(widths[c], row[c].size());
  }
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t c = 0; c < row.size(); ++c) {
      line += fmt::format(fmt::runtime(alignments_[c] == '<' ? "{:<{}}  " : "{:>{}}  "), row[c], widths[c]);
    }
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

std::string format_bytes(Index bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  const double kibibytes = static_cast<double>(bytes) / 1024;
  return kibibytes < 1024 ? fmt::format("{:.1f} KiB", kibibytes)
                          : fmt::format("{:.1f} MiB", kibibytes / 1024);
}

std::string format_count(double count) {
  if (count < 100) return fmt::format("{:.3g}", count);
  return fmt::format("{}", fmt::group_digits(std::llround(count)));
}

}  // namespace pl
