#include "apps/io/table/roles.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "apps/io/table/dates.h"

namespace pl {
namespace {

/// With fewer rows, any signal may happen to rise steadily.
constexpr Index kRowsToTell = 6;

enum class Claim { Time, MaybeTime, Counter, Unit, Nothing };
enum class Trend { Steady, Uneven, Constant, Wandering };

Claim claim_of(const TableColumn& column) {
  const auto any = [&](auto test) {
    return std::any_of(column.headings.begin(), column.headings.end(), test);
  };
  if (any([](const std::string& heading) { return heading != "t" && is_time_heading(heading); }))
    return Claim::Time;
  if (any(is_time_heading) || any(has_time_unit)) return Claim::MaybeTime;
  if (any(has_unit)) return Claim::Unit;
  return any(is_counter_heading) ? Claim::Counter : Claim::Nothing;
}

/// A clock may be set back and a counter may wrap, so a few falls are allowed. A coarse clock also repeats
/// itself.
Trend trend_of(const std::vector<double>& values, bool may_repeat) {
  std::vector<double> rises;
  Index falls = 0;
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (values[i] > values[i - 1]) rises.push_back(values[i] - values[i - 1]);
    if (values[i] < values[i - 1]) ++falls;
  }
  if (rises.empty() && falls == 0) return Trend::Constant;
  if (4 * falls > std::ssize(rises) + 1 || rises.empty()) return Trend::Wandering;
  std::sort(rises.begin(), rises.end());
  const double usual = rises[rises.size() / 2];
  const Index even = std::count_if(rises.begin(), rises.end(),
                                   [&](double rise) { return std::abs(rise / usual - 1) <= 0.6; });
  const Index steps = may_repeat ? std::ssize(rises) + falls : std::ssize(values) - 1;
  return 10 * even >= (may_repeat ? 8 : 9) * steps ? Trend::Steady : Trend::Uneven;
}

ColumnRole role_of_text(const TableDialect& table, Index column) {
  std::set<std::string_view> hiding;
  bool has_text = false;
  for (const TableRow& row : table.sample) {
    const std::string_view cell = row.cell(column);
    has_text = has_text || (!cell.empty() && !marks_missing_value(cell));
    if (hides_number(cell)) hiding.insert(cell);
  }
  if (hiding.size() > 1 && 2 * hiding.size() > table.sample.size()) return ColumnRole::Mixed;
  if (has_text) return ColumnRole::Text;
  // Under a heading, the first empty cell is reported, since a channel has been lost.
  return table.columns[column].headings.empty() || table.has_wider_header ? ColumnRole::Blank
                                                                          : ColumnRole::Channel;
}

ColumnRole role_of(const TableDialect& table, Index column) {
  using enum ColumnRole;
  const Claim claim = claim_of(table.columns[column]);
  if (!table.sample.empty() && is_date_or_time(table.sample.front().cell(column))) return Clock;
  std::vector<double> values;
  for (const TableRow& row : table.sample) {
    if (const auto value = parse_number(row.cell(column))) values.push_back(*value);
  }
  if (values.empty()) return claim == Claim::Time ? Clock : role_of_text(table, column);

  const Trend trend = trend_of(values, claim == Claim::Time || claim == Claim::MaybeTime);
  const bool rises = trend == Trend::Steady || trend == Trend::Uneven;
  const bool is_whole =
      std::all_of(values.begin(), values.end(), [](double value) { return value == std::floor(value); });
  const bool is_named = !table.columns[column].headings.empty();
  if (claim == Claim::Time) return trend == Trend::Wandering ? Unclear : Clock;
  if (claim == Claim::Unit) return Channel;
  if (claim == Claim::MaybeTime) return trend == Trend::Steady ? Clock : rises ? Unclear : Channel;
  if (claim == Claim::Counter && is_whole)
    return trend == Trend::Steady ? Counter : rises ? Unclear : Channel;
  if (column == 0 && !is_named && !table.columns.back().headings.empty())
    return is_whole && trend != Trend::Wandering ? Counter : Unclear;
  const bool could_be_clock = (column == 0 || !is_named) && table.columns.size() > 1;
  return could_be_clock && trend == Trend::Steady && std::ssize(values) >= kRowsToTell ? Unclear : Channel;
}

}  // namespace

std::vector<ColumnRole> find_roles(const TableDialect& table) {
  std::vector<ColumnRole> roles;
  for (Index column = 0; column < std::ssize(table.columns); ++column)
    roles.push_back(role_of(table, column));
  return roles;
}

bool needs_more_rows(const TableDialect& table) {
  const auto is_in_doubt = [](const TableColumn& column) {
    return claim_of(column) == Claim::MaybeTime || claim_of(column) == Claim::Counter;
  };
  return std::ssize(table.sample) < kRowsToTell &&
         std::any_of(table.columns.begin(), table.columns.end(), is_in_doubt);
}

}  // namespace pl
