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
inline void print_json(const Json& json) {
  fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace pl
