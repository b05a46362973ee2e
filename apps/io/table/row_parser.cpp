#include "apps/io/table/row_parser.h"

#include <fmt/format.h>

#include <algorithm>

#include "apps/io/text.h"
#include "engine/error.h"
#include "engine/limits.h"

namespace pl {
namespace {

/// A lone "" is not blank: it is how a table of one column writes an empty cell.
bool is_blank(const TableRow& row) { return row.width() == 0 && row.cells.size() != 1; }

Error endless_row(Index line) {
  return {fmt::format("line {}", line), "the row that begins here never ends",
          "close or remove its opening quote"};
}

}  // namespace

Index TableRow::width() const {
  return cells.rend() - std::find_if(cells.rbegin(), cells.rend(), [](auto& text) { return !text.empty(); });
}

RowParser::RowParser(char delimiter) {
  csv_init(&parser_, CSV_REPALL_NL);
  csv_set_delim(&parser_, delimiter);
  csv_set_blk_size(&parser_, 1 << 16);
}

bool RowParser::take(std::string_view& text) {
  // A line at a time, to count the lines and to stop after one row.
  while (!text.empty()) {
    if (row_ended_) start_row();
    const auto line_end =
        std::find_if(text.begin(), text.end(), [](char c) { return c == '\n' || c == '\r'; });
    const std::string_view line = text.substr(0, line_end - text.begin() + 1);
    text.remove_prefix(line.size());
    row_bytes_ += std::ssize(line);
    if (row_bytes_ > kLongestRowBytes) throw endless_row(row_.line);
    charge_for_row(line);
    if (csv_parse(&parser_, line.data(), line.size(), add_cell, end_row, this) != line.size())
      throw std::bad_alloc();

    const bool completes_crlf = line == "\n" && last_character_ == '\r';
    last_character_ = line.back();
    if (last_character_ == '\r' || (last_character_ == '\n' && !completes_crlf)) ++line_;
    if (row_ended_ && !is_blank(row_)) return true;
  }
  return false;
}

bool RowParser::finish() {
  if (row_ended_) return false;
  // libcsv reports an open quote only in strict mode, which elsewhere would refuse a quote inside a title.
  csv_set_opts(&parser_, CSV_STRICT | CSV_STRICT_FINI);
  if (csv_fini(&parser_, add_cell, end_row, this) != 0) throw endless_row(row_.line);
  row_ended_ = true;
  return !is_blank(row_);
}

/// A comma of one byte makes a cell and a column, which take hundreds. Rows reuse their memory, so only a
/// row that is larger than all before it is charged.
void RowParser::charge_for_row(std::string_view line) {
  constexpr Index kCellBytes = 256;
  constexpr Index kCopies = 4;
  const auto delimiter = static_cast<char>(csv_get_delim(&parser_));
  row_memory_ += kCopies * std::ssize(line) + kCellBytes * std::count(line.begin(), line.end(), delimiter);
  if (row_memory_ > charged_) spend_memory(static_cast<double>(row_memory_ - charged_));
  charged_ = std::max(charged_, row_memory_);
}

void RowParser::start_row() {
  row_.empty_rows_above = is_blank(row_) ? row_.empty_rows_above + (row_.cells.empty() ? 0 : 1) : 0;
  row_.line = line_;
  row_.cells.clear();
  row_bytes_ = row_memory_ = 0;
  row_ended_ = false;
}

void RowParser::add_cell(void* text, std::size_t size, void* self) {
  auto& parser = *static_cast<RowParser*>(self);
  if (size == 0 && csv_get_delim(&parser.parser_) == ' ') return;
  parser.row_.cells.emplace_back(trimmed({static_cast<const char*>(text), size}));
}

void RowParser::end_row(int /*terminator*/, void* self) { static_cast<RowParser*>(self)->row_ended_ = true; }

}  // namespace pl
