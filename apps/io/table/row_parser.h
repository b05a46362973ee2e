#pragma once

#include <csv.h>

#include <string>
#include <string_view>
#include <vector>

#include "engine/shape.h"

namespace pl {

/// Longer rows are refused, so that a stray quote cannot swallow all memory.
constexpr Index kLongestRowBytes = Index{1} << 24;

struct TableRow {
  /// The line on which the row begins, from 1.
  Index line = 0;
  /// Without quotes and outer spaces.
  std::vector<std::string> cells;
  /// The rows just above it that have delimiters and nothing else, as pandas writes a row of NaNs.
  Index empty_rows_above = 0;

  /// Empty for a column that the row does not reach.
  std::string_view cell(Index column) const {
    return column < std::ssize(cells) ? std::string_view(cells[column]) : std::string_view();
  }
  /// The cells up to the last that is not empty.
  Index width() const;
};

/// Splits text into rows, through libcsv. Rows with nothing in them are passed over.
class RowParser {
 public:
  /// A space as the delimiter stands for any run of spaces.
  explicit RowParser(char delimiter);
  RowParser(const RowParser&) = delete;
  RowParser& operator=(const RowParser&) = delete;
  ~RowParser() { csv_free(&parser_); }

  /// Takes text from the front of `text`, which may be cut anywhere. True as soon as `row` is complete.
  bool take(std::string_view& text);
  /// Ends the text. True if that completes a last row; throws an Error if a quote is still open.
  bool finish();

  const TableRow& row() const { return row_; }
  /// Whether the text so far stops in the middle of a row's first line.
  bool is_within_first_line() const { return !row_ended_ && row_.line == line_; }

 private:
  static void add_cell(void* text, std::size_t size, void* self);
  static void end_row(int terminator, void* self);
  void start_row();
  void charge_for_row(std::string_view line);

  csv_parser parser_{};
  TableRow row_;
  bool row_ended_ = true;
  Index row_bytes_ = 0;
  /// The most memory that the row so far can need, and the most that any row has been charged.
  Index row_memory_ = 0;
  Index charged_ = 0;
  Index line_ = 1;
  char last_character_ = 0;
};

}  // namespace pl
