#include "config/json/json_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace pl {

Error wrong_value(const Json& value, std::string_view wanted) {
  constexpr std::size_t kLongest = 60;
  std::string text = value.dump(-1, ' ', true);
  if (text.size() > kLongest) text.replace(kLongest, std::string::npos, "...");
  return {fmt::format("it is {}", text), fmt::format("give {}", wanted)};
}

Index as_integer(const Json& value, Index least) {
  const double number = value.is_number() ? value.get<double>() : 0.5;
  if (number != std::floor(number) || number < static_cast<double>(least) || number > INT32_MAX) {
    throw wrong_value(value, number > INT32_MAX   ? fmt::format("a whole number up to {}", INT32_MAX)
                             : least == INT32_MIN ? "a whole number"
                                                  : fmt::format("a whole number of {} or more", least));
  }
  return static_cast<Index>(number);
}

double as_number(const Json& value) {
  if (!value.is_number())
    throw wrong_value(value, value.is_string() ? "a number, without quotes" : "a number");
  return value.get<double>();
}

bool as_boolean(const Json& value) {
  if (!value.is_boolean()) throw wrong_value(value, "true or false");
  return value.get<bool>();
}

std::string as_text(const Json& value) {
  if (!value.is_string()) throw wrong_value(value, "text in quotes");
  return value.get<std::string>();
}

const Json& as_object(const Json& value) {
  if (!value.is_object()) throw wrong_value(value, "an object, in { }");
  return value;
}

const Json& as_list(const Json& value) {
  if (!value.is_array()) throw wrong_value(value, "a list, in [ ]");
  return value;
}

void check_keys(const Json& object, const std::vector<std::string>& known) {
  for (const auto& item : as_object(object).items()) {
    if (std::find(known.begin(), known.end(), item.key()) != known.end()) continue;
    throw Error(fmt::format("'{}' is not a known key", item.key()), suggest(item.key(), known));
  }
}

}  // namespace pl
