#pragma once

// How a table is laid out, as people save them: its delimiter, titles, header and columns.

#include <optional>

#include "apps/io/table/cells.h"
#include "apps/io/table/row_parser.h"

namespace pl {

struct TableColumn {
  /// One for each row of the header, such as a name and then a unit.
  std::vector<std::string> headings;
};

/// "column 2 ('ax')"
std::string describe_column(const std::vector<TableColumn>& columns, Index column);

struct TableDialect {
  char delimiter = ',';
  std::vector<TableColumn> columns;
  /// The line of the first frame. What comes before it is titles and the header.
  Index first_line = 1;
  /// The frames seen in recognising the table.
  std::vector<TableRow> sample;
  /// Whether the header goes on past the last cell of the frames' rows, as with settings written beside it.
  bool has_wider_header = false;
  std::vector<std::string> warnings;
};

/// Recognises a table from its start, or returns nothing if it must see more. `is_whole` says that there is
/// no more. `one_column_fits` says that the caller could use a single column, which makes "1,5" ambiguous.
std::optional<TableDialect> recognise_table(std::string_view start, bool is_whole, bool one_column_fits);

/// A remark between rows, which is not a frame.
bool is_comment(const TableRow& row);

}  // namespace pl
