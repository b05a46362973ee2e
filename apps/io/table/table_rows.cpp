#include "apps/io/table/table_rows.h"

#include "apps/io/table/roles.h"
#include "apps/io/text_file.h"
#include "engine/error.h"

namespace pl {
namespace {

/// A logger that loses power often leaves the rest of its last block as zeros.
void drop_trailing_zeros(std::string& text) { text.resize(text.find_last_not_of('\0') + 1); }

}  // namespace

TableDialect peek_table(InputFile& file, const ReadOptions& options, bool one_column_fits, Index least_rows) {
  constexpr Index kSampleBytes = Index{1} << 18;
  for (Index wanted = file.size() ? kSampleBytes : 1;;) {
    const std::string_view start = file.peek(wanted);
    const Index seen = std::ssize(start);
    const bool is_whole = seen < wanted || seen > kLongestRowBytes || file.position() + seen == file.size();
    std::string text =
        options.encoding.empty() ? std::string(start) : TextDecoder(options.encoding).decode(start);
    if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
    drop_trailing_zeros(text);
    std::optional<TableDialect> dialect = recognise_table(text, is_whole, one_column_fits);
    if (dialect && (is_whole || (std::ssize(dialect->sample) >= least_rows && !needs_more_rows(*dialect))))
      return std::move(*dialect);
    wanted = seen < 4096 ? seen + 1 : 2 * seen;
  }
}

TableRows::TableRows(InputFile file, const ReadOptions& options, const TableDialect& dialect)
    : file_(std::move(file)),
      decoder_(options.encoding.empty() ? nullptr : std::make_unique<TextDecoder>(options.encoding)),
      parser_(dialect.delimiter),
      first_line_(dialect.first_line) {}

bool TableRows::next(bool wait) {
  while (next_row(wait || file_.size())) {
    if (row().line >= first_line_ && !is_comment(row())) return true;
  }
  return false;
}

bool TableRows::next_row(bool wait) {
  while (!has_ended_) {
    std::string_view rest = std::string_view(text_).substr(parsed_);
    const bool is_complete = parser_.take(rest);
    parsed_ = text_.size() - rest.size();
    if (is_complete) return true;

    const std::string_view bytes = file_.peek(wait ? 1 : 0);
    if (bytes.empty()) return wait && finish();
    text_ = decoder_ ? decoder_->decode(bytes) : std::string(bytes);
    file_.skip(std::ssize(bytes));
    if (file_.position() == file_.size()) drop_trailing_zeros(text_);
    parsed_ =
        std::exchange(is_at_start_, false) && text_.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  }
  return false;
}

bool TableRows::finish() {
  has_ended_ = true;
  // Ctrl-C may have cut the last row in the middle of a number.
  if (file_.was_interrupted()) return false;
  is_unfinished_ = parser_.is_within_first_line();
  try {
    return parser_.finish();
  } catch (const Error&) {
    if (!is_unfinished_) throw;
    return true;  // It was cut within quotes, and so lacks a cell.
  }
}

}  // namespace pl
