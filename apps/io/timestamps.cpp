#include "apps/io/timestamps.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <regex>

#include "apps/io/text.h"

namespace pl {

std::optional<Timestamp> parse_timestamp(std::string_view text) {
  constexpr std::size_t kLongest = 48;
  const auto is_mark = [](char letter) { return letter == '-' || letter == '.' || letter == '/'; };
  const bool may_be_date = text.size() == 10 && std::count_if(text.begin(), text.end(), is_mark) == 2;
  if (text.size() > kLongest || (text.find(':') == std::string_view::npos && !may_be_date))
    return std::nullopt;
  // 03/01/2024 is not among these, since nothing in it says which is the month.
  static const std::regex pattern(
      R"('?(?:(?:(\d{4})[-/](\d\d)[-/](\d\d)|(\d\d)\.(\d\d)\.(\d{4}))[T ]?)?)"
      R"((?:(\d\d?):(\d\d?)(?::(\d\d))?(?:[.,](\d+))? ?(?:([AP])M)?(Z|UTC|([-+]\d\d):?(\d\d)?)?)?'?)");
  enum {
    Year = 1,
    Month,
    Day,
    DottedDay,
    DottedMonth,
    DottedYear,
    Hour,
    Minute,
    Second,
    Fraction,
    Half,
    Zone,
    ZoneHour,
    ZoneMinute
  };
  std::cmatch parts;
  if (!std::regex_match(text.data(), text.data() + text.size(), parts, pattern)) return std::nullopt;
  const auto part = [&](int i) { return parts[i].matched ? std::stoi(parts.str(i)) : 0; };
  const double fraction = parse_all<double>("0." + parts.str(Fraction) + "0").value_or(0);
  const bool has_date = parts[Year].matched || parts[DottedYear].matched;
  // A stopwatch's 12:30.5 is minutes and seconds.
  if (!has_date && !parts[Second].matched && parts[Fraction].matched)
    return Timestamp{part(Hour) * 60 + part(Minute) + fraction};

  const int hour = parts[Half].matched ? part(Hour) % 12 + (parts.str(Half) == "P" ? 12 : 0) : part(Hour);
  const int zone_minutes =
      60 * part(ZoneHour) + (parts.str(ZoneHour).starts_with('-') ? -1 : 1) * part(ZoneMinute);
  const double seconds = (hour * 60 + part(Minute) - zone_minutes) * 60 + part(Second) + fraction;
  if (!has_date) return Timestamp{seconds, Timestamp::Kind::TimeOfDay};

  const auto date = std::chrono::year(part(Year) + part(DottedYear)) / (part(Month) + part(DottedMonth)) /
                    (part(Day) + part(DottedDay));
  if (!date.ok()) return std::nullopt;
  const std::chrono::duration<double> midnight = std::chrono::sys_days(date).time_since_epoch();
  return Timestamp{midnight.count() + seconds,
                   parts[Zone].matched ? Timestamp::Kind::Utc : Timestamp::Kind::Local};
}

std::string format_timestamp(const Timestamp& time) {
  using namespace std::chrono;
  constexpr double kFirstOfYear0 = -62167219200;
  constexpr double kLastOfYear9999 = 253402300799;
  const sys_time<microseconds> moment(
      microseconds(std::llround(std::clamp(time.seconds, kFirstOfYear0, kLastOfYear9999) * 1e6)));
  const year_month_day date(floor<days>(moment));
  const hh_mm_ss clock(moment - floor<days>(moment));
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}{}", int{date.year()}, unsigned{date.month()},
                     unsigned{date.day()}, clock.hours().count(), clock.minutes().count(),
                     clock.seconds().count(), clock.subseconds().count(),
                     time.kind == Timestamp::Kind::Utc ? "Z" : "");
}

}  // namespace pl
