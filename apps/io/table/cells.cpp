#include "apps/io/table/cells.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <map>
#include <regex>
#include <set>

#include "apps/io/text.h"
#include "engine/error.h"

namespace pl {
namespace {

/// "1,234" may be a thousand and more; "0,234" and "1,23" cannot.
bool may_be_grouped(std::string_view cell) {
  cell.remove_prefix(std::min(cell.find_first_not_of("+-"), cell.size()));
  const std::size_t comma = cell.find(',');
  return comma >= 1 && comma <= 3 && cell.size() == comma + 4 && !cell.starts_with('0');
}

/// "Elapsed_time [µs]" and "elapsedTime (us)" both give {"elapsed", "time", "us"}.
std::vector<std::string> words_of(std::string_view heading) {
  constexpr std::size_t kLongest = 80;
  static const std::regex micro("\u00B5|\u03BC");
  static const std::regex wide_punctuation("\u00A0|\u3000|\uFF08|\uFF09|\uFF3B|\uFF3D");
  static const std::regex word("[A-Z]?[a-z0-9]+|[A-Z]+|[^ -~]+");
  std::string text = std::regex_replace(std::string(heading.substr(0, kLongest)), micro, "u");
  text = std::regex_replace(text, wide_punctuation, " ");
  std::vector<std::string> words;
  for (std::sregex_iterator match(text.begin(), text.end(), word); match != std::sregex_iterator(); ++match) {
    words.push_back(lower_case(match->str()));
  }
  return words;
}

std::optional<double> seconds_in(const std::string& unit) {
  static const std::map<std::string, double> units = {
      {"s", 1},     {"second", 1},   {"hours", 3600},      {"sec", 1},
      {"secs", 1},  {"seconds", 1},  {"min", 60},          {"minutes", 60},
      {"ms", 1e-3}, {"msec", 1e-3},  {"millis", 1e-3},     {"milliseconds", 1e-3},
      {"us", 1e-6}, {"usec", 1e-6},  {"micros", 1e-6},     {"microseconds", 1e-6},
      {"ns", 1e-9}, {"nanos", 1e-9}, {"nanoseconds", 1e-9}};
  const auto found = units.find(unit);
  return found == units.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

std::optional<double> parse_number(std::string_view cell) {
  constexpr std::string_view kTypesetMinus = "\u2212";
  if (cell.ends_with(',')) return std::nullopt;
  std::string respelt;
  if (cell.starts_with(kTypesetMinus) || cell.find(',') != std::string_view::npos) {
    respelt = cell;
    if (cell.starts_with(kTypesetMinus)) respelt.replace(0, kTypesetMinus.size(), "-");
    std::replace(respelt.begin(), respelt.end(), ',', '.');
    cell = respelt;
  }
  if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
  double value = 0;
  const auto [end, fault] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  if (fault == std::errc::invalid_argument || end != cell.data() + cell.size()) return std::nullopt;
  return fault == std::errc::result_out_of_range ? std::strtod(std::string(cell).c_str(), nullptr) : value;
}

char decimal_mark(std::string_view cell) {
  const auto mark = std::find_if(cell.begin(), cell.end(), [](char c) { return c == '.' || c == ','; });
  return mark == cell.end() ? '\0' : *mark;
}

bool marks_missing_value(std::string_view cell) {
  static const std::set<std::string> marks = {"na", "n/a", "null", "none", "-", "?"};
  static const std::regex spreadsheet_error("#N/?[AV]|#[A-Z/0]{3,8}[!?]|#{3,}");
  return cell.size() < 16 &&
         (marks.contains(lower_case(cell)) || std::regex_match(cell.begin(), cell.end(), spreadsheet_error));
}

void NumberFormat::learn(std::string_view cell) {
  if (mark_ == 0 && is_number(cell) && !(comma_may_group_ && may_be_grouped(cell)))
    mark_ = decimal_mark(cell);
}

double NumberFormat::parse(std::string_view cell) {
  if (cell.empty())
    throw Error("the cell is empty", "fill it in, write nan to have it bridged, or choose other --columns");
  const std::optional<double> value = parse_number(cell);
  if (!value) {
    throw Error(fmt::format("'{:.40}' is not a number", cell),
                "write a plain number with no unit or thousands separator, or choose other --columns");
  }
  learn(cell);
  if (const char mark = decimal_mark(cell); mark != 0 && mark != mark_) {
    throw Error(mark_ == 0 ? fmt::format("the comma in '{}' may mark decimals or thousands", cell)
                           : fmt::format("'{}' has a '{}', where other numbers mark decimals with '{}'", cell,
                                         mark, mark_),
                "save the table with decimal points and no thousands separators");
  }
  return *value;
}

bool is_time_heading(std::string_view heading) {
  static const std::set<std::string> times = {"time",    "timestamp", "timestamps", "datetime",     "date",
                                              "elapsed", "epoch",     "seconds",    "milliseconds", "millis",
                                              "micros",  "zeit",      "ts",         "uptime"};
  static const std::set<std::string> qualifiers = {
      "t",      "stamp",  "unix",   "utc",  "local", "relative", "rel",   "in",   "sample",
      "sensor", "device", "system", "host", "phone", "since",    "start", "boot", "formatted"};
  const std::vector<std::string> words = words_of(heading);
  const auto names_time = [](const std::string& word) { return times.contains(word); };
  // A capital T alone is as often a temperature.
  const bool is_t =
      heading == "t" || (words.size() == 2 && words[0] == "t" && words[1] != "min" && seconds_in(words[1]));
  return is_t || (std::any_of(words.begin(), words.end(), names_time) &&
                  std::all_of(words.begin(), words.end(), [&](auto& word) {
                    return names_time(word) || qualifiers.contains(word) || seconds_in(word);
                  }));
}

std::optional<double> time_unit(std::string_view heading) {
  for (const std::string& word : words_of(heading)) {
    if (const auto seconds = seconds_in(word)) return seconds;
  }
  return std::nullopt;
}

bool has_time_unit(std::string_view heading) {
  const std::vector<std::string> words = words_of(heading);
  // "m/s" is a speed, and "min" alone is as often a minimum.
  return !words.empty() && heading.find('/') == std::string_view::npos && words.back() != "min" &&
         seconds_in(words.back());
}

bool has_unit(std::string_view heading) { return without_unit(heading).size() < heading.size(); }

std::string_view without_unit(std::string_view heading) {
  const bool is_bracketed = heading.ends_with(')') || heading.ends_with(']');
  return is_bracketed ? trimmed(heading.substr(0, heading.find_first_of("(["))) : heading;
}

bool is_counter_heading(std::string_view heading) {
  static const std::set<std::string> counters = {"index",   "idx",   "sample", "samples", "sequence", "seq",
                                                 "counter", "count", "frame",  "packet",  "package",  "row",
                                                 "record",  "scan",  "point",  "number",  "num",      "no",
                                                 "nr",      "n",     "i",      "id",      "unnamed"};
  const std::vector<std::string> words = words_of(heading);
  return heading == "#" ||
         std::any_of(words.begin(), words.end(), [](auto& word) { return counters.contains(word); });
}

bool hides_number(std::string_view cell) {
  constexpr std::size_t kLongest = 80;
  static const std::regex number(R"((^|[\s=>]|[A-Za-z]:)[-+]?\d+([.,]\d+)?\s*[^\s\d:./-]{0,4}$)");
  return cell.size() <= kLongest && std::regex_search(cell.begin(), cell.end(), number);
}

}  // namespace pl
