#include "apps/io/table/table_clock.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/error.h"

namespace pl {
namespace {

Error ambiguous_date(std::string_view cell) {
  return {fmt::format("nothing shows which is the day and which the month in '{:.40}', and the time since "
                      "the row before depends on it",
                      cell),
          "write the dates year first, as 2024-03-01, or add --clock none to take the rows as evenly spaced"};
}

}  // namespace

std::string TableClock::Cells::text(const TableRow& row) const {
  return follows_date ? fmt::format("{} {}", row.cell(column - 1), row.cell(column))
                      : std::string(row.cell(column));
}

std::optional<Timestamp> TableClock::Cells::read(const TableRow& row) {
  constexpr double kDay = 86400;
  // Far past any clock's reading in any unit. Sums of larger ones could overflow.
  constexpr double kLargest = 1e30;
  const std::string_view cell = row.cell(column);
  if (const auto number = parse_number(cell))
    return std::abs(*number) <= kLargest ? std::optional(Timestamp{*number}) : std::nullopt;
  const auto time = dates.read(text(row));
  if (!time || time->kind != Timestamp::Kind::TimeOfDay) return time;
  if (time->seconds < last - kDay / 2) ++days;
  last = time->seconds;
  return time->after(days * kDay);
}

std::optional<TableClock> TableClock::measure(const TableDialect& table, Index column) {
  // A spoilt first cell must not hide the clock. It is refused when its row is read.
  const auto has_time = [&](const TableRow& row) { return Cells{column}.read(row).has_value(); };
  const std::span sample(std::find_if(table.sample.begin(), table.sample.end(), has_time),
                         table.sample.end());
  if (sample.empty()) return std::nullopt;
  const TableRow& top = sample.front();
  const bool follows_date =
      column > 0 && !is_number(top.cell(column)) && is_date_or_time(Cells{column, true}.text(top));
  Cells cells{column, follows_date};
  std::vector<std::string> texts;
  for (const TableRow& row : sample) texts.push_back(cells.text(row));
  cells.dates = DateReader(texts);
  Cells ahead = cells;
  const std::optional<Timestamp> first = ahead.read(top);
  if (!first) return std::nullopt;

  std::vector<ClockStep> steps;
  double reading = first->seconds;
  double rows = 1;
  for (const TableRow& row : sample.subspan(1)) {
    const double time = ahead.read(row).value_or(Timestamp{reading}).seconds;
    if (time > reading) steps.push_back({time - reading, rows});
    rows = time == reading ? rows + 1 : 1;
    reading = time;
  }
  if (steps.empty()) return std::nullopt;
  // The table may begin at any moment of a coarse clock's first tick.
  const bool is_coarse = steps.size() > 1 && steps[1].frames > 1;
  TableClock clock(cells, *first, std::span(steps).subspan(is_coarse ? 1 : 0));
  clock.unsteadiness_ = clock.measured_.jitter() + 1 -
                        static_cast<double>(steps.size()) / static_cast<double>(sample.size() - 1);
  clock.ambiguous_cell_ = ahead.dates.ambiguous_cell();
  if (!is_number(top.cell(column))) clock.unit_ = 1;
  for (const std::string& heading : table.columns[column].headings) {
    if (!clock.unit_) clock.unit_ = time_unit(heading);
  }
  return clock;
}

std::optional<TableClock> TableClock::choose(const TableDialect& table,
                                             const std::vector<ColumnRole>& roles) {
  std::optional<TableClock> best;
  std::optional<Timestamp> wall_start;
  for (Index column = 0; column < std::ssize(roles); ++column) {
    std::optional<TableClock> clock =
        roles[column] == ColumnRole::Clock ? measure(table, column) : std::nullopt;
    if (!clock) continue;
    if (clock->start().has_date()) wall_start = clock->start();
    // Between equals, one that names its unit is the safer.
    const auto rank = [](const TableClock& its) {
      return std::pair(!its.ambiguous_cell_.empty(), its.unsteadiness_ + (its.unit_ ? 0 : 0.01));
    };
    if (!best || rank(*clock) < rank(*best)) best = clock;
  }
  if (best && !best->ambiguous_cell_.empty())
    throw ambiguous_date(best->ambiguous_cell_).within(describe_column(table.columns, best->column()));
  if (best && !best->start().has_date()) best->wall_start_ = wall_start;
  return best;
}

void TableClock::settle_unit(std::optional<double> pipeline_rate) {
  if (unit_) return;
  const std::optional<double> nearest =
      pipeline_rate ? std::optional(nearest_time_unit(measured_.period(), *pipeline_rate)) : std::nullopt;
  unit_ = nearest;
  if (nearest && fits(*pipeline_rate)) return;
  unit_ = unix_time_unit(first_.seconds);
  if (!unit_) unit_ = measured_.period() < 1 ? 1 : nearest;
}

Timestamp TableClock::start() const {
  if (wall_start_) return *wall_start_;
  if (!cells_.dates.knows_dates()) return {first_.seconds};
  if (first_.kind != Timestamp::Kind::Elapsed) return first_;
  const std::optional<double> unix_unit = unix_time_unit(first_.seconds);
  if (unix_unit && unit_.value_or(*unix_unit) == *unix_unit)
    return {first_.seconds * *unix_unit, Timestamp::Kind::Utc};
  return {first_.seconds * unit_.value_or(1)};
}

double TableClock::read(const TableRow& row, NumberFormat& numbers) {
  const std::string_view cell = row.cell(column());
  const std::optional<Timestamp> time = cells_.read(row);
  if (!time || time->has_date() != first_.has_date()) {
    throw Error(
        cell.empty() ? "the cell is empty" : fmt::format("'{:.40}' is not a time like those above it", cell),
        "correct it, or add --clock none to take the rows as evenly spaced");
  }
  if (!cells_.dates.ambiguous_cell().empty()) throw ambiguous_date(cells_.dates.ambiguous_cell());
  if (is_number(cell)) numbers.parse(cell);  // For the check of its decimal mark.
  return (time->seconds - first_.seconds) * unit_.value_or(1);
}

}  // namespace pl
