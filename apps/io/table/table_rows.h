#pragma once

#include <memory>

#include "apps/io/signal_reader.h"
#include "apps/io/table/dialect.h"
#include "apps/io/table/text_decoder.h"

namespace pl {

/// Recognises a table, and consumes nothing. It looks at as little of a pipe as will do, so that a live
/// sensor's first frames are not held back, but at `least_rows` if there are so many.
TableDialect peek_table(InputFile& file, const ReadOptions& options, bool one_column_fits,
                        Index least_rows = 0);

/// The rows of a table that hold frames, as they arrive.
class TableRows {
 public:
  TableRows(InputFile file, const ReadOptions& options, const TableDialect& dialect);

  /// False at the end, or without `wait` if a pipe has no whole row yet.
  bool next(bool wait);
  const TableRow& row() const { return parser_.row(); }
  bool has_ended() const { return has_ended_; }
  /// Whether the row is the last and has no line ending, so that its writer may have been cut off.
  bool is_unfinished() const { return is_unfinished_; }

  const InputFile& file() const { return file_; }

 private:
  bool next_row(bool wait);
  bool finish();

  InputFile file_;
  std::unique_ptr<TextDecoder> decoder_;
  RowParser parser_;
  Index first_line_;
  std::string text_;
  std::size_t parsed_ = 0;
  bool is_at_start_ = true;
  bool has_ended_ = false;
  bool is_unfinished_ = false;
};

}  // namespace pl
