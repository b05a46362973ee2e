#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <optional>

namespace pl {

using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json(nullptr);
}

/// A model's names need not be valid UTF-8, but JSON must be.
inline std::string dump_json(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

inline void print_json(const Json& json) { fmt::print("{}\n", dump_json(json, 2)); }

}  // namespace pl
