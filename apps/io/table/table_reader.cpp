#include "apps/io/table/table_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "apps/io/table/dialect.h"
#include "apps/io/table/time_check.h"
#include "apps/io/text.h"
#include "apps/io/text_file.h"
#include "engine/error.h"

namespace pl {
namespace {

constexpr std::string_view kEvenSpacing =
    "rows are taken as evenly spaced, so check the rate, and fill in or split the table at any gap";

/// Looks at as little of a pipe as will do, so that a live sensor's first frames are not held back.
TableDialect recognise(InputFile& file, bool one_column_fits) {
  if (file.starts_with(kByteOrderMark)) file.skip(std::ssize(kByteOrderMark));
  for (Index wanted = 1;;) {
    const std::string_view start = file.peek(wanted);
    const Index seen = std::ssize(start);
    const bool is_whole = seen < wanted || seen > kLongestRowBytes || file.position() + seen == file.size();
    if (auto dialect = recognise_table(start, is_whole, one_column_fits)) return std::move(*dialect);
    wanted = seen < 4096 ? seen + 1 : 2 * seen;
  }
}

Index find_column(const std::vector<TableColumn>& columns, const std::string& name) {
  std::vector<Index> matches;
  std::vector<std::string> headings;
  for (Index c = 0; c < std::ssize(columns); ++c) {
    const std::vector<std::string>& own = columns[c].headings;
    headings.insert(headings.end(), own.begin(), own.end());
    if (std::any_of(own.begin(), own.end(),
                    [&](auto& heading) { return lower_case(heading) == lower_case(name); })) {
      matches.push_back(c);
    }
  }
  if (matches.size() > 1) {
    std::erase_if(matches, [&](Index c) {
      return std::count(columns[c].headings.begin(), columns[c].headings.end(), name) == 0;
    });
    if (matches.size() != 1) {
      throw Error(fmt::format("several columns are headed '{}'", name), "choose by number, from 1");
    }
  }
  if (!matches.empty()) return matches.front();

  Index number = 0;
  const bool is_numbered =
      std::from_chars(name.data(), name.data() + name.size(), number).ptr == name.data() + name.size();
  if (is_numbered && number >= 1 && number <= std::ssize(columns)) return number - 1;
  throw Error(fmt::format("there is no column '{}'", name),
              is_numbered || headings.empty() ? fmt::format("choose a number from 1 to {}", columns.size())
                                              : suggest(name, headings));
}

std::vector<Index> choose_channels(const std::vector<TableColumn>& columns,
                                   const std::vector<std::string>& names) {
  std::vector<Index> channels;
  for (const std::string& name : names) channels.push_back(find_column(columns, name));
  for (Index c = 0; names.empty() && c < std::ssize(columns); ++c) {
    if (columns[c].is_channel) channels.push_back(c);
  }
  if (channels.empty())
    throw Error("the table has no column but its times", "add one, or choose one with --columns");
  return channels;
}

class TableReader final : public SignalReader {
 public:
  TableReader(InputFile file, const ReadOptions& options, const ExpectedSignal& expected)
      : file_(std::move(file)),
        dialect_(recognise(file_, element_count(expected.shape) == 1 && options.columns.empty())),
        channels_(choose_channels(dialect_.columns, options.columns)),
        rows_(dialect_.delimiter),
        numbers_(dialect_.delimiter),
        strict_(options.strict) {
    // A row is flat, so it fits any frame of as many values.
    const Index channels = std::ssize(channels_);
    info_.shape = channels == element_count(expected.shape) ? expected.shape : Shape{channels};
    for (Index c = 0; options.columns.empty() && c < std::ssize(dialect_.columns); ++c) {
      if (!dialect_.columns[c].is_text) continue;
      dialect_.warnings.push_back(describe_column(c) +
                                  " holds text, and was left out; name the channels with --columns");
    }
    if (expected.rate && !dialect_.sample.empty()) choose_time_column(*expected.rate);
    for (const TableRow& row : std::exchange(dialect_.sample, {})) {
      for (const Index column : channels_) numbers_.learn(row.cell(column));
      if (times_) numbers_.learn(row.cell(time_column_));
    }
  }

  Frames read(DType dtype, std::byte* target, Frames most) override {
    Frames frames = 0;
    with_type(dtype, [&]<class T>(T) {
      T* values = reinterpret_cast<T*>(target);
      for (; frames < most && next_frame(/*wait=*/frames == 0 || file_.size()); ++frames) {
        check_row();
        for (const Index column : channels_) *values++ = static_cast<T>(number_in(column));
      }
    });
    if (const auto fault = strict_ ? fault_in_times() : std::nullopt) throw Error(*fault, kEvenSpacing);
    return frames;
  }

  std::optional<double> progress() const override { return fraction_of(file_.position(), file_.size()); }

  std::vector<std::string> warnings() const override {
    std::vector<std::string> found = dialect_.warnings;
    if (const auto fault = fault_in_times()) found.push_back(fmt::format("{}; {}", *fault, kEvenSpacing));
    return found;
  }

 private:
  /// Of a date and a time, or a stamp and the seconds elapsed, the last is the finer.
  void choose_time_column(double rate) {
    for (Index c = 0; c < std::ssize(dialect_.columns); ++c) {
      if (!dialect_.columns[c].is_time) continue;
      const std::string_view cell = dialect_.sample.front().cell(c);
      std::optional<double> unit = parse_clock_time(cell) ? std::optional(1.0) : std::nullopt;
      if (!unit && !is_number(cell)) continue;
      for (const std::string& heading : dialect_.columns[c].headings) unit = unit ? unit : time_unit(heading);
      time_column_ = c;
      times_.emplace(rate, unit);
    }
    const auto& columns = dialect_.columns;
    if (!times_ && std::any_of(columns.begin(), columns.end(), [](auto& column) { return column.is_time; })) {
      dialect_.warnings.emplace_back(
          "the times were not checked against the rate; for that, write them as numbers or in ISO 8601");
    }
  }

  bool next_row(bool wait) {
    while (!ended_) {
      std::string_view text = file_.peek(wait ? 1 : 0);
      if (text.empty() && !wait) return false;
      ended_ = text.empty();
      // Ctrl-C may have cut the last row in the middle of a number.
      if (ended_) return !file_.was_interrupted() && rows_.finish();
      const Index offered = std::ssize(text);
      const bool complete = rows_.take(text);
      file_.skip(offered - std::ssize(text));
      if (complete) return true;
    }
    return false;
  }

  bool next_frame(bool wait) {
    while (next_row(wait)) {
      if (rows_.row().line >= dialect_.first_line && !is_comment(rows_.row())) return true;
    }
    return false;
  }

  void check_row() {
    const TableRow& row = rows_.row();
    if (row.width() > std::ssize(dialect_.columns)) {
      throw Error(fmt::format("line {}, column {}", row.line, row.width()),
                  fmt::format("the row is longer than the table's {}",
                              count_of(std::ssize(dialect_.columns), "column")),
                  "remove the extra cell, or quote a cell that holds the delimiter");
    }
    if (!times_) return;
    const std::optional<double> clock = parse_clock_time(row.cell(time_column_));
    times_->add(clock ? *clock : number_in(time_column_), row.line);
  }

  double number_in(Index column) try {
    return numbers_.parse(rows_.row().cell(column));
  } catch (const Error& error) {
    throw error.within(fmt::format("line {}, {}", rows_.row().line, describe_column(column)));
  }

  std::string describe_column(Index column) const {
    const std::vector<std::string>& headings = dialect_.columns[column].headings;
    return fmt::format("column {}{}", column + 1, headings.empty() ? "" : " ('" + headings.back() + "')");
  }

  std::optional<std::string> fault_in_times() const {
    if (!times_) return std::nullopt;
    if (auto uneven = times_->uneven_steps()) return uneven;
    return ended_ ? times_->wrong_rate() : std::nullopt;
  }

  InputFile file_;
  TableDialect dialect_;
  std::vector<Index> channels_;
  RowParser rows_;
  NumberFormat numbers_;
  bool strict_;
  Index time_column_ = 0;
  std::optional<TimeCheck> times_;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<SignalReader> open_table_reader(InputFile file, const ReadOptions& options,
                                                const ExpectedSignal& expected) {
  return std::make_unique<TableReader>(std::move(file), options, expected);
}

}  // namespace pl
