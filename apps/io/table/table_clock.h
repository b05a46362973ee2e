#pragma once

#include "api/time_base/clock_steps.h"
#include "apps/io/table/dates.h"
#include "apps/io/table/roles.h"

namespace pl {

/// A column of times, and what the table's first rows show of it.
class TableClock {
 public:
  /// The steadiest of the table's clocks, if any can be read and moves. Throws an Error if its dates are
  /// ambiguous.
  static std::optional<TableClock> choose(const TableDialect& table, const std::vector<ColumnRole>& roles);

  /// Settles the unit, if the table names none: one that gives the pipeline's rate, or that of a Unix time,
  /// or seconds for steps below 1, or the one that comes nearest to that rate.
  void settle_unit(std::optional<double> pipeline_rate);
  bool has_unit() const { return unit_.has_value(); }

  /// The table's own rate. Without a unit, it counts rows for each time of 1.
  double rate() const { return measured_.rate(unit_.value_or(1)); }
  /// Whether that is within 5% of this one.
  bool fits(double rate) const { return measured_.fits(1 / (rate * unit_.value_or(1))); }
  /// When the first row was taken, by the wall clock if the table has one beside this.
  Timestamp start() const;

  Index column() const { return cells_.column; }
  /// The seconds since the first row. Call it for each row in turn. Throws an Error if the cell is no time.
  double read(const TableRow& row, NumberFormat& numbers);

 private:
  /// Reads one column's cells, in its own unit.
  struct Cells {
    Index column = 0;
    /// Whether the column before holds the date, and this one the time of day.
    bool follows_date = false;
    DateReader dates{std::span<const std::string>()};
    double last = 0;
    double days = 0;

    std::string text(const TableRow& row) const;
    std::optional<Timestamp> read(const TableRow& row);
  };

  static std::optional<TableClock> measure(const TableDialect& table, Index column);
  TableClock(Cells cells, Timestamp first, std::span<const ClockStep> steps)
      : cells_(std::move(cells)), first_(first), measured_(steps) {}

  Cells cells_;
  Timestamp first_;
  MeasuredPeriod measured_;
  std::optional<double> unit_;
  /// Zero for a clock that ticks evenly with every row.
  double unsteadiness_ = 0;
  std::optional<Timestamp> wall_start_;
  /// Of the first rows, as DateReader has it.
  std::string ambiguous_cell_;
};

}  // namespace pl
