#include "apps/io/table/dialect.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <regex>

#include "apps/io/table/dates.h"
#include "apps/io/table/text_decoder.h"
#include "apps/io/text.h"
#include "apps/io/text_file.h"
#include "engine/error.h"
#include "engine/limits.h"

namespace pl {
namespace {

using Rows = std::vector<TableRow>;

/// A cell that belongs in a frame's row, and not in a title or a header.
bool is_value(std::string_view cell) { return is_number(cell) || is_date_or_time(cell); }

bool is_text(std::string_view cell) { return !cell.empty() && !is_value(cell) && !marks_missing_value(cell); }

// ---- Rows

bool has_number(const TableRow& row) { return std::any_of(row.cells.begin(), row.cells.end(), is_number); }

Rows split_rows(std::string_view text, char delimiter) {
  constexpr std::size_t kMostRows = 1000;
  RowParser parser(delimiter);
  Rows rows;
  while (rows.size() < kMostRows && parser.take(text)) {
    spend_memory(static_cast<double>(parser.row().cells.size() * sizeof(std::string)));
    rows.push_back(parser.row());
  }
  return rows;
}

template <class Test>
Index count_rows(const Rows& rows, Test test) {
  return std::count_if(rows.begin(), rows.end(),
                       [&](const TableRow& row) { return !is_comment(row) && test(row); });
}

/// A semicolon also stands for the delimiter of a lone column, since it leaves decimal commas alone.
char choose_delimiter(std::string_view text) {
  // Commas and spaces come last, since the cells of the other dialects may hold them.
  constexpr std::string_view kDelimiters = "\t;|, ";
  std::vector<Index> rows_split;
  for (const char delimiter : kDelimiters) {
    rows_split.push_back(count_rows(split_rows(text, delimiter),
                                    [](auto& row) { return row.width() > 1 && has_number(row); }));
  }
  const Index lone_numbers = count_rows(split_rows(text, ';'), has_number);
  const Index most = std::max(lone_numbers, *std::max_element(rows_split.begin(), rows_split.end()));
  if (most == 0) return kDelimiters[std::min(kDelimiters.find_first_of(text), kDelimiters.find(','))];
  for (std::size_t i = 0; i < kDelimiters.size(); ++i) {
    if (2 * rows_split[i] > most) return kDelimiters[i];
  }
  return ';';
}

/// The most common width of the rows that hold a number.
Index usual_width(const Rows& rows) {
  std::map<Index, Index> counts;
  for (const TableRow& row : rows) counts[row.width()] += has_number(row) && !is_comment(row) ? 1 : 0;
  return std::max_element(counts.rbegin(), counts.rend(),
                          [](auto& a, auto& b) { return a.second < b.second; })
      ->first;
}

/// Whether a column holds only whole numbers, as the index that pandas writes does.
bool numbers_rows(std::span<const TableRow> rows, Index column) {
  return !rows.empty() &&
         std::all_of(rows.begin(), rows.end(), [&](auto& row) { return parse_all<Index>(row.cell(column)); });
}

/// The position of the first frame. A damaged frame at the top counts, so that it is reported and not lost.
Index find_first_frame(const Rows& rows, Index width) {
  const Index full_rows =
      count_rows(rows, [&](auto& row) { return row.width() == width && has_number(row); });
  std::vector<Index> value_columns;
  for (Index column = 0; column < width; ++column) {
    const Index values =
        count_rows(rows, [&](auto& row) { return row.width() == width && is_value(row.cell(column)); });
    if (2 * values > full_rows) value_columns.push_back(column);
  }
  const auto is_frame = [&](const TableRow& row) {
    return has_number(row) && !is_comment(row) &&
           std::all_of(value_columns.begin(), value_columns.end(),
                       [&](Index c) { return is_value(row.cell(c)); });
  };
  Index first = std::find_if(rows.begin(), rows.end(), is_frame) - rows.begin();

  const auto is_damaged_frame = [&](const TableRow& row) {
    const bool heads_an_index =
        row.cell(0).empty() && row.cell(1) == "0" && numbers_rows(std::span(rows).subspan(first), 0);
    if (is_comment(row) || is_time_heading(row.cell(0)) || heads_an_index) return false;
    if (std::ssize(row.cells) < width) return std::all_of(row.cells.begin(), row.cells.end(), is_number);
    const auto end = row.cells.begin() + width;
    return std::any_of(row.cells.begin(), end, is_value) || std::none_of(row.cells.begin(), end, is_text);
  };
  while (first > 0 && is_damaged_frame(rows[first - 1])) --first;
  return first;
}

/// The header is the run of rows, just above the frames, that reach the last column. A title does not.
/// Settings such as "Sample Interval,1e-6" may, so above the header's last row a value or a run of empty
/// lines ends it.
std::vector<TableColumn> describe_columns(std::span<const TableRow> above, const Rows& frames, Index width) {
  if (!above.empty() && !frames.empty()) {
    width = std::max(width, std::min<Index>(above.back().width(), std::ssize(frames.front().cells)));
  }
  auto header = above.end();
  const auto is_setting = [&](auto row) {
    const bool has_value = std::any_of(row->cells.begin(), row->cells.begin() + width, is_value);
    return width > 1 && row + 1 != above.end() && (has_value || row[1].line > row->line + 2);
  };
  while (header != above.begin() && header[-1].width() >= width && !is_setting(header - 1)) --header;

  std::vector<TableColumn> columns(width);
  for (Index c = 0; c < width; ++c) {
    TableColumn& column = columns[c];
    for (const TableRow& row : std::span(header, above.end())) {
      // numpy.savetxt puts "# " before its header, and PhysioNet quotes with '.
      const std::string_view cell = row.cell(c);
      const std::size_t begin = cell.find_first_not_of(c == 0 ? "# '" : "'");
      if (cell == "#") column.headings.emplace_back(cell);
      if (begin == std::string_view::npos) continue;
      at_place(fmt::format("line {}", row.line), [&] { check_utf8(cell); });
      column.headings.emplace_back(cell.substr(begin, cell.find_last_not_of('\'') + 1 - begin));
    }
  }
  return columns;
}

TableDialect describe_table(std::string_view text, char delimiter) {
  Rows rows = split_rows(text, delimiter);
  if (rows.empty()) throw Error("the table is empty", "save it as CSV, with a row for each frame");
  if (rows.size() > 1 && count_rows(rows, has_number) == 0) {
    throw Error(fmt::format("the table has no row of numbers: line {} begins '{:.40}'", rows[1].line,
                            rows[1].cell(0)),
                "save it as CSV, with a row of plain numbers for each frame");
  }
  const Index width = std::max<Index>(usual_width(rows), 1);
  const Index first = find_first_frame(rows, width);
  TableDialect dialect{.delimiter = delimiter, .sample = Rows(rows.begin() + first, rows.end())};
  std::erase_if(dialect.sample, is_comment);
  dialect.first_line = first > 0 ? rows[first - 1].line + 1 : 1;
  rows.resize(first);
  // numpy.savetxt's "# x y" has one cell too many when spaces divide.
  if (first > 0 && delimiter == ' ' && rows.back().cell(0) == "#") {
    rows.back().cells.erase(rows.back().cells.begin());
  }
  dialect.columns = describe_columns(rows, dialect.sample, width);
  dialect.has_wider_header = !rows.empty() && !dialect.sample.empty() &&
                             rows.back().width() > std::ssize(dialect.sample.front().cells);
  return dialect;
}

// ---- Doubts

/// Rows such as "1,5" are two columns of whole numbers, or one with decimal commas.
bool is_one_column(const TableDialect& pairs, std::string_view text, bool one_column_fits) {
  if (pairs.delimiter != ',' || pairs.columns.size() != 2 || !pairs.columns[1].headings.empty()) return false;
  Rows rows = split_rows(text, ';');
  std::erase_if(rows, [&](auto& row) { return row.line < pairs.first_line || is_comment(row); });
  if (rows.empty() || count_rows(rows, has_number) < std::ssize(rows)) return false;

  const auto is_padded = [](std::string_view digits) { return digits.size() > 1 && digits.starts_with('0'); };
  const auto proves_fraction = [&](const TableRow& row) {
    return row.cell(0) == "-0" || (is_padded(row.cell(1)) && !is_padded(row.cell(0))) ||
           (one_column_fits && row.cells.size() == 1);
  };
  if (count_rows(pairs.sample, proves_fraction) > 0) return true;
  if (!one_column_fits) return false;
  throw Error(
      fmt::format("line {}", rows.front().line),
      fmt::format("'{}' may be two columns, or one number with a decimal comma", rows.front().cells[0]),
      "for two columns add --columns 1,2, and for one save the table with decimal points");
}

/// pandas heads unnamed columns 0, 1, 2, ..., which could as well be a frame.
bool may_have_numbered_header(const TableDialect& dialect) {
  const Rows& rows = dialect.sample;
  if (rows.size() < 2 || dialect.columns.size() < 2 || !dialect.columns.back().headings.empty()) return false;
  for (Index c = 0; c < std::ssize(dialect.columns); ++c) {
    if (rows[0].cell(c) != std::to_string(c) || decimal_mark(rows[1].cell(c)) == 0) return false;
  }
  return true;
}

/// Atop a lone column, "0.5 mV" could be a heading or a spoilt frame. "PM2.5" is a name.
bool may_have_frame_in_header(const TableDialect& dialect) {
  // The second kind of digit is the full-width one.
  static const std::regex number(R"((^|[^A-Za-z0-9])\d+[.,]\d|^[-+]?\xEF\xBC[\x90-\x99])");
  const std::vector<std::string>& headings = dialect.columns.front().headings;
  if (dialect.columns.size() > 1 || headings.empty()) return false;
  constexpr std::size_t kUsualRows = 4;
  constexpr std::size_t kLongest = 80;
  return headings.size() > kUsualRows || std::regex_search(headings.back().substr(0, kLongest), number);
}

}  // namespace

std::optional<TableDialect> recognise_table(std::string_view start, bool is_whole, bool one_column_fits) {
  if (!could_be_text(start)) {
    throw Error("the table is not UTF-8 text; it may be UTF-16 or a workbook",
                "add --encoding utf-16, or save it as CSV in UTF-8");
  }
  const std::string text = std::string(start) + (is_whole ? "\n" : "");
  const char delimiter = choose_delimiter(text);
  if (!is_whole && count_rows(split_rows(text, delimiter), has_number) < 2) return std::nullopt;

  TableDialect dialect = describe_table(text, delimiter);
  if (is_one_column(dialect, text, one_column_fits)) dialect = describe_table(text, ';');
  if (may_have_frame_in_header(dialect)) {
    dialect.warnings.push_back(fmt::format(
        "line {} ('{:.40}') was read as part of the header; if it is a frame, make it a plain number",
        dialect.first_line - 1, dialect.columns.front().headings.back()));
  }
  if (may_have_numbered_header(dialect)) {
    dialect.warnings.push_back(fmt::format(
        "line {} was read as a frame, though it may be numbering the columns; if so, remove it or name them",
        dialect.sample.front().line));
  }
  return dialect;
}

std::string describe_column(const std::vector<TableColumn>& columns, Index column) {
  const std::vector<std::string>& headings = columns[column].headings;
  return fmt::format("column {}{}", column + 1, headings.empty() ? "" : " ('" + headings.back() + "')");
}

bool is_comment(const TableRow& row) {
  const std::string_view first = row.cell(0);
  return first.starts_with('#') && !marks_missing_value(first) && !is_number(first.substr(1));
}

}  // namespace pl
