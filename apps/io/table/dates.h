#pragma once

// A column's dates, whose order of day, month and year may have to be worked out.

#include <span>
#include <string>
#include <vector>

#include "apps/io/timestamps.h"

namespace pl {

/// Whether the cell is a time of day, or a date in any order, or both.
bool is_date_or_time(std::string_view cell);

/// Reads a column's cells in every order that they have not yet ruled out.
///
/// 03/01/2024 may be in March or in January. While the date stays the same, both give the same intervals. If
/// 23:59:59.99 is followed by 03/02/2024 00:00:00, only one gives a step like the last, and the other is
/// dropped. If 17:00 is followed by 03/02/2024 08:00, nothing tells 15 hours from a month.
class DateReader {
 public:
  enum class Order { DayFirst, MonthFirst, YearFirst };

  /// Rules out what the column's first cells can.
  explicit DateReader(std::span<const std::string> sample);

  /// Call it for each cell in turn. Only the intervals are sure, unless `knows_dates`.
  std::optional<Timestamp> read(std::string_view cell);

  /// Whether the orders that are left agree on the first date.
  bool knows_dates() const { return knows_dates_; }
  /// The first cell whose interval depended on the order, or empty.
  const std::string& ambiguous_cell() const { return ambiguous_cell_; }

 private:
  struct Candidate {
    Order order;
    /// The last date that was read, in days from 1970, and the step that led to it, in seconds.
    std::optional<double> day;
    double step = 0;
  };

  void choose_by_step(std::string_view cell);

  std::vector<Candidate> candidates_;
  /// The last cell's day as it was given out, and its time of day.
  double day_ = 0;
  double time_of_day_ = 0;
  double last_step_ = 0;
  bool knows_dates_ = true;
  std::string ambiguous_cell_;
};

}  // namespace pl
