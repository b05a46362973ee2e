#pragma once

// What one cell of a table says: a number, or a heading.

#include <optional>
#include <string_view>

namespace pl {

/// With either decimal mark.
std::optional<double> parse_number(std::string_view cell);
inline bool is_number(std::string_view cell) { return parse_number(cell).has_value(); }
/// The first point or comma, or zero if there is none.
char decimal_mark(std::string_view cell);
/// "n/a", "-", "#DIV/0!", ...
bool marks_missing_value(std::string_view cell);

/// Reads the numbers of one table, all of which have the same decimal mark.
class NumberFormat {
 public:
  explicit NumberFormat(char delimiter) : comma_may_group_(delimiter != ';') {}

  /// Settles the decimal mark, if it is still open and this cell leaves no doubt.
  void learn(std::string_view cell);
  /// Throws an Error with the cause, to which the caller adds the line and the column.
  double parse(std::string_view cell);

 private:
  bool comma_may_group_;
  char mark_ = 0;
};

/// "time", "Timestamp", "t (ms)", "time_s", ...
bool is_time_heading(std::string_view heading);
/// The seconds in the unit that a heading names, if it names one.
std::optional<double> time_unit(std::string_view heading);
/// Whether it ends in such a unit, as "X (ms)" and "Second" do. So does "RR (ms)", which is no clock.
bool has_time_unit(std::string_view heading);
/// "Sample Index", "seq", "#", ...
bool is_counter_heading(std::string_view heading);

/// "x (g)" and "x [m/s2]" are both "x".
std::string_view without_unit(std::string_view heading);
bool has_unit(std::string_view heading);

/// Whether text ends in a number, as "x: 0.46", "12:00:01 -> 0.46" and "0.46 V" do.
bool hides_number(std::string_view cell);

}  // namespace pl
