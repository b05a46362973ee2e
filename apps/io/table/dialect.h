#pragma once

// Everything that differs between tables as people save them.

#include <optional>

#include "apps/io/table/row_parser.h"

namespace pl {

/// Reads the numbers of one table, all of which have the same decimal mark.
class NumberFormat {
 public:
  explicit NumberFormat(char delimiter) : comma_may_group_(delimiter != ';') {}

  /// Settles the decimal mark, if it is still open and this cell leaves no doubt.
  void learn(std::string_view cell);
  /// Throws an Error with the cause, to which the caller adds the line and the column.
  double parse(std::string_view cell);

 private:
  bool comma_may_group_;
  char mark_ = 0;
};

struct TableColumn {
  /// One for each row of the header, such as a name and then a unit.
  std::vector<std::string> headings;
  bool is_time = false;
  /// Labels or remarks, and no number.
  bool is_text = false;
  /// False for times, text, row numbers and blank margins.
  bool is_channel = true;
};

struct TableDialect {
  char delimiter = ',';
  std::vector<TableColumn> columns;
  /// The line of the first frame. What comes before it is titles and the header.
  Index first_line = 1;
  /// The frames seen in recognising the table.
  std::vector<TableRow> sample;
  std::vector<std::string> warnings;
};

/// Recognises a table from its start, or returns nothing if it must see more. `is_whole` says that there is
/// no more. `one_column_fits` says that the caller could use a single column, which makes "1,5" ambiguous.
std::optional<TableDialect> recognise_table(std::string_view start, bool is_whole, bool one_column_fits);

/// With either decimal mark.
bool is_number(std::string_view cell);
/// A remark between rows, which is not a frame.
bool is_comment(const TableRow& row);

/// "time", "Timestamp", "t (ms)", "time_s", ...
bool is_time_heading(std::string_view heading);
/// The seconds in the unit that a heading names, if it names one.
std::optional<double> time_unit(std::string_view heading);
/// The seconds in "12:30:05.25" or "2024-03-01T12:30:05.25+01:00".
std::optional<double> parse_clock_time(std::string_view cell);

}  // namespace pl
