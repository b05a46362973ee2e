#include "apps/io/table/table_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "api/time_base/time_base.h"
#include "apps/io/table/channel_choice.h"
#include "apps/io/table/table_clock.h"
#include "apps/io/table/table_faults.h"
#include "apps/io/table/table_rows.h"
#include "apps/io/text.h"
#include "engine/error.h"

namespace pl {
namespace {

using Fault = TableFaults::Kind;

/// The first rows of a pipe are too few to tell its rate from its jitter.
constexpr Index kRowsForRate = 32;

/// The roles, as --clock changes them. A column that it passes over is still no channel.
std::vector<ColumnRole> roles_as_asked(const TableDialect& table, const ReadOptions& options) {
  std::vector<ColumnRole> roles = find_roles(table);
  if (options.clock.empty()) return roles;
  std::replace(roles.begin(), roles.end(), ColumnRole::Clock, ColumnRole::Counter);
  if (options.clock != "none")
    roles[at_place("--clock", [&] { return find_column(table.columns, options.clock); })] = ColumnRole::Clock;
  return roles;
}

/// The characters from the decimal mark on: 3 for "9.81", and 0 for "9".
std::size_t decimals_of(std::string_view cell) {
  return cell.size() - std::min(cell.find_first_of(".,"), cell.size());
}

std::string_view describe_filling(GapPolicy policy) {
  if (policy == GapPolicy::Bridge) return "missing data was bridged from its neighbours";
  return policy == GapPolicy::Zeros ? "missing data was read as zeros"
                                    : "the value before stood in for missing data";
}

class TableReader final : public SignalReader {
 public:
  TableReader(InputFile& file, const ReadOptions& options, const ExpectedSignal& expected)
      : table_(peek_table(file, options, element_count(expected.shape) == 1 && options.columns.empty())),
        rows_(std::move(file), options, table_),
        channels_(named_channels(table_.columns, options, expected)),
        numbers_(table_.delimiter),
        faults_(options.strict),
        policy_(options.gaps.policy) {
    const std::vector<ColumnRole> roles = roles_as_asked(table_, options);
    if (channels_.empty()) channels_ = unnamed_channels(table_, roles, element_count(expected.shape));
    // A row is flat, so it fits any frame of as many values.
    const Index channels = std::ssize(channels_);
    info_.shape = channels == element_count(expected.shape) ? expected.shape : Shape{channels};
    set_clock(roles, expected.rate);
    base_.emplace(channels, policy_, options.gaps.longest_at(info_.rate ? info_.rate : expected.rate));
    learn_from_sample();
  }

  void count_from(const Timestamp& time) override {
    offset_ = info_.start ? info_.start->seconds - time.seconds : 0;
  }

  std::optional<Frames> next_part() override {
    while (!signal().ready() && take_row(/*wait=*/true)) continue;
    return signal().begins_part() ? signal().ready() : std::nullopt;
  }

  Frames read(DType dtype, std::byte* target, Frames most) override {
    values_.clear();
    Frames frames = 0;
    while (frames < most && (frames == 0 || !signal().begins_part())) {
      if (signal().ready()) {
        frames += signal().take(values_, most - frames);
      } else if (!take_row(/*wait=*/frames == 0)) {
        break;
      }
    }
    with_type(dtype, [&]<class T>(T) {
      std::transform(values_.begin(), values_.end(), reinterpret_cast<T*>(target),
                     [](double value) { return static_cast<T>(value); });
    });
    return frames;
  }

  std::optional<double> progress() const override {
    return fraction_of(rows_.file().position(), rows_.file().size());
  }

  std::vector<std::string> warnings() const override {
    std::vector<std::string> found = faults_.warnings();
    found.insert(found.begin(), table_.warnings.begin(), table_.warnings.end());
    return found;
  }

 private:
  GapFiller& signal() { return base_->signal(); }

  /// A table at another rate keeps its own, for the caller to refuse or to resample.
  void set_clock(const std::vector<ColumnRole>& roles, std::optional<double> wanted) {
    clock_ = TableClock::choose(table_, roles);
    if (!clock_) {
      const Index unused = std::find(roles.begin(), roles.end(), ColumnRole::Clock) - roles.begin();
      if (unused == std::ssize(roles) || table_.sample.size() < 2) return;
      table_.warnings.push_back(
          describe_column(table_.columns, unused) +
          " has no times that can be followed, so the rows were taken as evenly spaced; write "
          "times that advance, as numbers or in ISO 8601");
      return;
    }
    clock_->settle_unit(wanted);
    is_rate_in_doubt_ = !rows_.file().size() && std::ssize(table_.sample) < kRowsForRate;
    // Jitter cannot explain a factor of 2.
    const bool may_fit = wanted && is_rate_in_doubt_ && std::abs(std::log2(clock_->rate() / *wanted)) < 1;
    grid_rate_ = wanted && (may_fit || clock_->fits(*wanted)) ? *wanted : clock_->rate();
    if (!clock_->has_unit()) return;
    info_.rate = grid_rate_;
    info_.start = clock_->start();
  }

  void learn_from_sample() {
    std::vector<TableRow> sample = std::exchange(table_.sample, {});
    for (const TableRow& row : sample) {
      for (const Index column : channels_) numbers_.learn(row.cell(column));
      if (clock_) numbers_.learn(row.cell(clock_->column()));
    }
    if (sample.size() < 2) return;
    sample.pop_back();
    least_width_ = sample.front().width();
    for (const TableRow& row : sample) least_width_ = std::min(least_width_, row.width());
    const auto decimals = [&](const TableRow& row) {
      return decimals_of(row.cell(std::max<Index>(least_width_ - 1, 0)));
    };
    const auto is_alike = [&](const TableRow& row) { return decimals(row) == decimals(sample.front()); };
    if (sample.size() >= 8 && std::all_of(sample.begin(), sample.end(), is_alike))
      last_decimals_ = decimals(sample.front());
  }

  /// False if nothing more can be done now, or at all.
  bool take_row(bool wait) {
    if (!rows_.next(wait)) {
      if (!rows_.has_ended() || std::exchange(is_finished_, true)) return false;
      base_->end_part();
      return true;
    }
    const TableRow& row = rows_.row();
    // A last line that was cut within its first, quoted cell has no cell at all.
    if (row.width() == 0 && !row.cells.empty() && has_rows_) {
      ++empty_rows_;
    } else if (!rows_.is_unfinished() || !has_rows_) {
      parse_row();
      place_row();
    } else if (parses_whole()) {
      place_row();
    } else {
      faults_.note(Fault::TornLine, row.line, "the last line is cut short", "it was left out");
    }
    return true;
  }

  /// A line that was cut lacks a cell, or some of the digits that all the others have, or makes no sense.
  bool parses_whole() try {
    const TableRow& row = rows_.row();
    if (row.width() < least_width_ ||
        (last_decimals_ > 0 && decimals_of(row.cell(least_width_ - 1)) < last_decimals_))
      return false;
    const double before = seconds_;
    parse_row();
    return seconds_ >= before;
  } catch (const Error&) {
    return false;
  }

  void parse_row() {
    const TableRow& row = rows_.row();
    if (row.width() > std::ssize(table_.columns)) {
      throw Error(fmt::format("line {}, column {}", row.line, row.width()),
                  fmt::format("the row is longer than the table's {}",
                              count_of(std::ssize(table_.columns), "column")),
                  "remove the extra cell, or quote a cell that holds the delimiter");
    }
    Index column = clock_ ? clock_->column() : 0;
    try {
      if (clock_) seconds_ = clock_->read(row, numbers_);
      row_values_.clear();
      for (const Index channel : channels_) row_values_.push_back(numbers_.parse(row.cell(column = channel)));
    } catch (const Error& error) {
      throw error.within(fmt::format("line {}, {}", row.line, describe_column(table_.columns, column)));
    }
  }

  void place_row() {
    const TableRow& row = rows_.row();
    const Index empty = std::exchange(empty_rows_, 0) + row.empty_rows_above;
    // Where there are times, they tell what is missing.
    if (std::exchange(has_rows_, true) && empty > 0 && !clock_) {
      faults_.note(Fault::EmptyRow, row.line - empty, "the row is empty, and was taken for a missing frame",
                   describe_filling(policy_), empty);
      base_->add_next(std::vector<double>(empty * channels_.size(), NAN));
    }
    if (const Index count = std::count_if(row_values_.begin(), row_values_.end(),
                                          [](double value) { return !std::isfinite(value); }))
      faults_.note(Fault::NonFinite, row.line, "a sample is NaN or infinite", describe_filling(policy_),
                   count);
    clock_ ? place_in_time(row.line) : base_->add_next(row_values_);
    for (const Gap& gap : signal().take_gaps()) note_gap(gap, row.line);
  }

  void place_in_time(Index line) {
    const Index late_rows = base_->late_rows();
    const Index restarts = base_->restarts();
    const bool was_off = base_->wrong_rate().has_value();
    try {
      base_->add_timed((seconds_ + offset_) * grid_rate_, row_values_);
    } catch (const Error& error) {
      throw error.within(fmt::format("line {}", line));
    }
    const auto going_back = [&] {
      return fmt::format("the time goes backwards by {:.4g} s", placed_seconds_ - seconds_);
    };
    if (base_->late_rows() > late_rows) {
      faults_.note(Fault::LateRow, line,
                   seconds_ < placed_seconds_ ? going_back() : "the row's time is taken",
                   "the row was left out");
      return;
    }
    if (base_->restarts() > restarts) faults_.note(Fault::Restart, line, going_back(), kPartsAreJoined);
    placed_seconds_ = seconds_;

    const bool refuses = is_rate_in_doubt_ && ++rows_placed_ <= 2 * kRowsForRate;
    const std::optional<double> wrong = base_->wrong_rate();
    if (!wrong || was_off) return;
    const std::string cause = fmt::format("the times advance at about {:.3g} Hz, and not {}",
                                          *wrong * grid_rate_, format_rate(grid_rate_));
    if (refuses) throw Error(fmt::format("line {}", line), cause, "add --resample");
    faults_.note(Fault::WrongRate, line, cause,
                 "the frames were interpolated; to resample those rows, run them alone with --resample");
  }

  void note_gap(const Gap& gap, Index line) {
    const std::string seconds =
        info_.rate ? fmt::format(" ({:.4g} s)", static_cast<double>(gap.missing) / *info_.rate) : "";
    const std::string cause =
        fmt::format("a gap of {}{} comes before this row", count_of(gap.missing, "frame"), seconds);
    if (gap.policy == GapPolicy::Reset) return faults_.note(Fault::LongGap, line, cause, kPartsAreJoined);
    faults_.note(Fault::ShortGap, line, cause, describe_filling(gap.policy));
  }

  static constexpr std::string_view kPartsAreJoined =
      "the stream ended there and another began, so events keep their times, and a signal file holds the "
      "parts joined";

  TableDialect table_;
  TableRows rows_;
  std::vector<Index> channels_;
  NumberFormat numbers_;
  TableFaults faults_;
  GapPolicy policy_;
  std::optional<TimeBase> base_;

  std::optional<TableClock> clock_;
  double grid_rate_ = 1;
  bool is_rate_in_doubt_ = false;
  Index rows_placed_ = 0;
  /// From frame 0 to the first row, in seconds.
  double offset_ = 0;
  /// The times of the last row that was parsed, and of the last that was used.
  double seconds_ = 0;
  double placed_seconds_ = 0;

  /// What a whole line has, going by the first rows: so many cells, of which the last has so many decimals.
  Index least_width_ = 0;
  std::size_t last_decimals_ = 0;

  std::vector<double> row_values_;
  std::vector<double> values_;
  Index empty_rows_ = 0;
  bool has_rows_ = false;
  bool is_finished_ = false;
};

}  // namespace

std::optional<double> peek_table_rate(InputFile& file, const ReadOptions& options,
                                      const PipelineRate& resampled_to) {
  TableDialect table = peek_table(file, options, /*one_column_fits=*/false);
  std::optional<TableClock> clock = TableClock::choose(table, roles_as_asked(table, options));
  if (clock && resampled_to && std::ssize(table.sample) < kRowsForRate) {
    table = peek_table(file, options, /*one_column_fits=*/false, kRowsForRate);
    clock = TableClock::choose(table, roles_as_asked(table, options));
  }
  if (!clock) return std::nullopt;
  if (!clock->has_unit()) clock->settle_unit(resampled_to ? resampled_to() : std::nullopt);
  return clock->has_unit() ? std::optional(clock->rate()) : std::nullopt;
}

std::unique_ptr<SignalReader> open_table_reader(InputFile file, const ReadOptions& options,
                                                const ExpectedSignal& expected) {
  return std::make_unique<TableReader>(file, options, expected);
}

}  // namespace pl
