#include "apps/io/table/dates.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <utility>

#include "apps/io/text.h"

namespace pl {
namespace {

using DateOrder = DateReader::Order;

constexpr double kSecondsADay = 86400;
constexpr std::array kDateOrders{DateOrder::DayFirst, DateOrder::MonthFirst, DateOrder::YearFirst};

/// Three numbers with one kind of mark between them, and perhaps a time of day.
struct WrittenDate {
  std::array<std::string_view, 3> fields;
  char mark = 0;
  /// As if the date were 1970-01-01.
  Timestamp time;

  /// The days from 1970, if it is a date in that order.
  std::optional<double> day(DateOrder order) const {
    const std::string_view year = fields[order == DateOrder::YearFirst ? 0 : 2];
    const std::string_view month = fields[order == DateOrder::MonthFirst ? 0 : 1];
    const std::string_view of_month = fields[order == DateOrder::DayFirst     ? 0
                                             : order == DateOrder::MonthFirst ? 1
                                                                              : 2];
    if ((year.size() != 2 && year.size() != 4) || month.size() > 2 || of_month.size() > 2)
      return std::nullopt;
    const auto number = [](std::string_view digits) { return parse_all<int>(digits).value_or(0); };
    // The centuries of short years are POSIX's.
    const int century = year.size() == 4 ? 0 : number(year) < 69 ? 2000 : 1900;
    const auto date = std::chrono::year(century + number(year)) / number(month) / number(of_month);
    if (!date.ok()) return std::nullopt;
    return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
  }
};

/// Nothing, unless it is a date in some order.
std::optional<WrittenDate> split_date(std::string_view cell) {
  WrittenDate date;
  if (cell.starts_with('\'')) cell.remove_prefix(1);
  for (std::size_t i = 0; i < date.fields.size(); ++i) {
    date.fields[i] = cell.substr(0, cell.find_first_not_of("0123456789"));
    cell.remove_prefix(date.fields[i].size());
    if (i == 2) break;
    if (i == 0 && cell.find_first_of("/-.") == 0) date.mark = cell.front();
    if (date.mark == 0 || !cell.starts_with(date.mark)) return std::nullopt;
    cell.remove_prefix(1);
  }
  cell.remove_prefix(std::min(cell.find_first_not_of(", T'"), cell.size()));
  // 12.10.05 alone may as well be a time of day, or a version.
  if (date.mark == '.' && cell.empty() && date.fields[0].size() < 4 && date.fields[2].size() < 4)
    return std::nullopt;
  if (std::none_of(kDateOrders.begin(), kDateOrders.end(), [&](DateOrder order) { return date.day(order); }))
    return std::nullopt;
  const std::optional<Timestamp> time =
      parse_timestamp("1970-01-01 " + std::string(cell.empty() ? "0:00" : cell));
  if (!time) return std::nullopt;
  date.time = *time;
  return date;
}

}  // namespace

bool is_date_or_time(std::string_view cell) { return split_date(cell) || parse_timestamp(cell); }

DateReader::DateReader(std::span<const std::string> sample) {
  for (const DateOrder order : kDateOrders) candidates_.push_back({order});
  std::optional<WrittenDate> first;
  for (const std::string& cell : sample) {
    const std::optional<WrittenDate> date = split_date(cell);
    if (!date) continue;
    if (!first) first = date;
    const auto is_ruled_out = [&](const Candidate& candidate) { return !date->day(candidate.order); };
    if (!std::all_of(candidates_.begin(), candidates_.end(), is_ruled_out))
      std::erase_if(candidates_, is_ruled_out);
    if (candidates_.size() == 1) return;
  }
  if (!first) return;
  // Where dates have dots, the day comes first.
  if (first->mark == '.' && candidates_.front().order == DateOrder::DayFirst) candidates_.resize(1);

  DateReader ahead = *this;
  for (const std::string& cell : sample) ahead.read(cell);
  candidates_.clear();
  for (const Candidate& candidate : ahead.candidates_) candidates_.push_back({candidate.order});
  knows_dates_ = std::all_of(candidates_.begin(), candidates_.end(), [&](const Candidate& candidate) {
    return first->day(candidate.order) == first->day(candidates_.front().order);
  });
}

std::optional<Timestamp> DateReader::read(std::string_view cell) {
  const std::optional<WrittenDate> date = split_date(cell);
  if (!date) return parse_timestamp(cell);
  const auto is_ruled_out = [&](const Candidate& candidate) { return !date->day(candidate.order); };
  if (std::all_of(candidates_.begin(), candidates_.end(), is_ruled_out)) return std::nullopt;
  std::erase_if(candidates_, is_ruled_out);

  const bool is_first = !candidates_.front().day;
  const double since = date->time.seconds - std::exchange(time_of_day_, date->time.seconds);
  for (Candidate& candidate : candidates_) {
    const double day = date->day(candidate.order).value_or(0);
    candidate.step = is_first ? 0 : (day - candidate.day.value_or(day)) * kSecondsADay + since;
    candidate.day = day;
  }
  choose_by_step(cell);
  const Candidate& chosen = candidates_.front();
  day_ = is_first ? chosen.day.value_or(0) : day_ + std::round((chosen.step - since) / kSecondsADay);
  if (chosen.step > 0) last_step_ = chosen.step;
  return date->time.after(day_ * kSecondsADay);
}

void DateReader::choose_by_step(std::string_view cell) {
  const auto keep_if_any = [&](auto is_likely) {
    if (std::any_of(candidates_.begin(), candidates_.end(), is_likely))
      std::erase_if(candidates_, [&](const Candidate& candidate) { return !is_likely(candidate); });
  };
  // Rows a day apart could as well be a month apart, so only a shorter step shows that midnight has passed.
  const double usual = std::clamp(10 * last_step_, 60.0, kSecondsADay / 2);
  keep_if_any([&](const Candidate& candidate) { return std::abs(candidate.step) <= usual; });
  keep_if_any([](const Candidate& candidate) { return candidate.step >= 0; });
  const auto differs = [&](const Candidate& candidate) { return candidate.step != candidates_.front().step; };
  if (ambiguous_cell_.empty() && std::any_of(candidates_.begin(), candidates_.end(), differs))
    ambiguous_cell_ = cell;
}

}  // namespace pl
