#pragma once

#include <nlohmann/json.hpp>

#include "engine/error.h"
#include "engine/shape.h"

// Checked reading of JSON, with errors that say what was found and what was wanted.

namespace pl {

/// Keeps keys in the file's order, which is the order of inputs and outputs.
using Json = nlohmann::ordered_json;

/// Throws an Error with the line and column. Comments are allowed, and a key given twice is not.
Json parse_json(std::string_view text);

/// "it is VALUE; give WANTED"
Error wrong_value(const Json& value, std::string_view wanted);

/// Whole numbers are limited to 32 bits, so that arithmetic on a few of them cannot overflow.
Index as_integer(const Json& value, Index least = INT32_MIN);
double as_number(const Json& value);
bool as_boolean(const Json& value);
std::string as_text(const Json& value);
const Json& as_object(const Json& value);
const Json& as_list(const Json& value);

/// Reads `object[key]` with `read`, naming the key in any error. A missing key is one.
template <class Read>
decltype(auto) read_key(const Json& object, const std::string& key, Read&& read) {
  if (!object.contains(key)) throw Error("'" + key + "' is missing", "add it");
  return at_place("'" + key + "'", [&]() -> decltype(auto) { return read(object.at(key)); });
}

/// The same for an item that a loop over its object has already found.
template <class Item, class Read>
decltype(auto) read_item(const Item& item, Read&& read) {
  return at_place("'" + item.key() + "'", [&]() -> decltype(auto) { return read(item.value()); });
}

/// Reads a list, or a single item as a list of one.
template <class Read>
auto read_each(const Json& value, Read&& read) {
  std::vector<std::decay_t<decltype(read(value))>> items;
  if (!value.is_array()) return decltype(items){read(value)};
  for (const Json& item : value) items.push_back(read(item));
  return items;
}

/// Throws if `object` has a key that is not `known`, and suggests the nearest that is.
void check_keys(const Json& object, const std::vector<std::string>& known);

}  // namespace pl
