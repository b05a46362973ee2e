#include "config/tensors/text_tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "config/text.h"
#include "engine/counted_vector.h"
#include "engine/error.h"
#include "engine/limits.h"

namespace pl {
namespace {

constexpr auto kNowhere = std::string_view::npos;

/// Calls `visit(number, line)` for each line that is not blank without its comment.
template <class Visit>
void for_each_line(std::string_view text, const Visit& visit) {
  for (Index number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    line = line.substr(0, std::min(line.find_first_of("#%"), line.find("//")));
    line = line.substr(0, line.find_last_not_of(" \t") + 1);
    if (!line.empty() && !line.starts_with('*')) visit(number, line);
  }
}

std::optional<double> number_in(std::string cell) {
  std::replace(cell.begin(), cell.end(), ',', '.');
  return parse_all<double>(std::string_view(cell).substr(cell.starts_with('+') ? 1 : 0));
}

class TextTable {
 public:
  explicit TextTable(std::string_view text) {
    for_each_line(text, [&](Index, std::string_view line) { study(line); });
    if (has_point_ || !has_other_separator_ || has_spaced_comma_) separators_ += ',';
    if (!has_point_ && !has_other_separator_ && has_only_pairs_) {
      throw Error("a line such as 1,5 could be one number or two",
                  "write decimal points, or put a space after each comma");
    }
    for_each_line(text, [&](Index number, std::string_view line) { read_line(number, line); });
    if (values_.empty()) throw Error("the file holds no numbers", "write one on each line");
  }

  Tensor tensor() const {
    const Index count = std::ssize(values_);
    Tensor all({count}, DType::Float64);
    std::copy(values_.begin(), values_.end(), all.data<double>());
    if (wraps_ || (columns_ == 1 && ragged_line_ == 0)) return all;
    if (ragged_line_ > 0) {
      throw Error(
          fmt::format("line {} is not as long as the first row, which has {}", ragged_line_, columns_),
          "make the rows alike, or write one number on each line");
    }
    const Tensor table = all.reshaped({count / columns_, columns_});
    if (!first_column_is_axis()) return table;
    if (!has_headings_) {
      throw Error("the first column rises evenly, so it may be row numbers or times",
                  "remove that column, or if it is data save the table as .npy");
    }
    const Tensor data = table.sliced(1, 1, columns_).copy();
    return columns_ == 2 ? data.reshaped({data.size()}) : data;
  }

 private:
  /// A comma is a decimal mark if no number has a point, and something else stands between the numbers.
  void study(std::string_view line) {
    line.remove_prefix(line.find_first_not_of(" \t"));
    if (line.find_first_not_of("0123456789+-.,;eE \t\"[]{}") != kNowhere) return;
    if (line.find_first_of("0123456789") == kNowhere) return;
    const auto commas = std::count(line.begin(), line.end(), ',');
    has_point_ = has_point_ || line.find('.') != kNowhere;
    has_other_separator_ = has_other_separator_ || line.find_first_of("; \t\"") != kNowhere;
    has_spaced_comma_ = has_spaced_comma_ || line.find(", ") != kNowhere || line.ends_with(',');
    if (commas > 1 || line.ends_with(',') || line.find(",-") != kNowhere) has_list_ = true;
    has_only_pairs_ = !has_list_ && (has_only_pairs_ || commas == 1);
  }

  void read_line(Index number, std::string_view line) {
    const Index before = std::ssize(values_);
    for (std::size_t begin = line.find_first_not_of(separators_); begin != kNowhere;) {
      const std::size_t end = line.find_first_of(separators_, begin);
      const std::string_view cell = line.substr(begin, end - begin);
      spend_work(cost::kObject);
      const std::optional<double> value = number_in(std::string(cell));
      const bool begins_as_number = cell.find_first_of("0123456789+-.") == 0;
      if (!value && values_.empty() && !begins_as_number && cell.front() != '\xE2') {  // U+2212 is a minus
        has_headings_ = true;
        return;
      }
      if (!value) {
        throw Error(fmt::format("line {}: '{}' is not a number", number, cell.substr(0, 40)),
                    "correct it, or put # before it");
      }
      values_.push_back(*value);
      begin = line.find_first_not_of(separators_, end);
    }
    const Index cells = std::ssize(values_) - before;
    if (cells == 0) return;
    // pandas heads its columns ",0,1", above rows that begin with their number.
    if (before == 0 && line.starts_with(',')) {
      has_headings_ = true;
      return values_.clear();
    }
    if (before == 0) columns_ = cells;
    if (cells != columns_ && ragged_line_ == 0) ragged_line_ = number;
    wraps_ = wraps_ && continues_;
    continues_ = line.ends_with(',') && line.find_first_of("]}") == kNowhere;
  }

  /// Whether it starts at 0 or 1 and rises in equal steps, as a spreadsheet's row numbers and times do.
  bool first_column_is_axis() const {
    const Index rows = std::ssize(values_) / columns_;
    const double first = values_[0], step = values_[columns_] - first;
    if (rows < 3 || step <= 0 || (first != 0 && first != 1)) return false;
    for (Index row = 1; row < rows; ++row) {
      const double rise = values_[row * columns_] - values_[(row - 1) * columns_];
      if (std::abs(rise - step) > step / 10) return false;
    }
    return true;
  }

  std::string separators_ = " \t;\"[]{}";
  // What the lines of numbers show of their commas. See `study`.
  bool has_point_ = false;
  bool has_other_separator_ = false;
  bool has_spaced_comma_ = false;
  /// Whether a line has several commas, or one at its end or before a minus.
  bool has_list_ = false;
  /// Whether none has, and some line has just one comma, as "1,5" does.
  bool has_only_pairs_ = false;

  CountedVector<double> values_;
  Index columns_ = 0;
  Index ragged_line_ = 0;
  bool has_headings_ = false;
  /// Whether each row so far went on from the one before, and whether the next would.
  bool wraps_ = true;
  bool continues_ = true;
};

}  // namespace

Tensor parse_text_tensor(std::string_view text) {
  if (text.find('\0') != kNowhere) throw Error("this is not text in UTF-8", "save it as that, or as .npy");
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  spend_work(static_cast<double>(text.size()) * cost::kDivision);
  return TextTable(text).tensor();
}

}  // namespace pl
