#include "config/json/arguments.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/limits.h"

namespace pl {
namespace {

const Argument* argument_named_by(const Json& value, const ArgumentMap& arguments) {
  if (!value.is_string() || !value.get_ref<const std::string&>().starts_with('$')) return nullptr;
  const auto found = arguments.find(value.get_ref<const std::string&>().substr(1));
  return found == arguments.end() ? nullptr : &found->second;
}

/// A file that hands on ["$a", "$a"] doubles its argument, and deepens it, so each copy counts against the
/// load's limits.
void spend_on_copy(const Json& value, Index depth) {
  check_limit(Limit::Nesting, static_cast<double>(depth), "the value of an argument");
  const std::size_t text = value.is_string() ? value.get_ref<const std::string&>().size() : 0;
  spend_memory(static_cast<double>(4 * sizeof(Json) + text));
  spend_work(cost::kObject);
  if (value.is_primitive()) return;
  for (const auto& item : value.items()) {
    if (value.is_object()) spend_memory(static_cast<double>(item.key().size()));
    spend_on_copy(item.value(), depth + 1);
  }
}

/// What an argument brings is not searched again: a "$name" in it is a live parameter.
void replace_arguments(Json& value, const ArgumentMap& arguments, Index depth) {
  if (const Argument* argument = argument_named_by(value, arguments)) {
    spend_on_copy(argument->value, depth);
    value = argument->value;
  } else if (value.is_structured()) {
    for (Json& item : value) replace_arguments(item, arguments, depth + 1);
  }
}

}  // namespace

ArgumentMap bind_arguments(const Json& file, const std::filesystem::path& folder, const ArgumentMap& given) {
  ArgumentMap bound = given;
  std::vector<std::string> names;
  for (const std::string key : {"arguments", "parameters"}) {
    if (!file.contains(key)) continue;
    for (const auto& item : read_key(file, key, as_object).items()) {
      if (key == "arguments") bound.try_emplace(item.key(), Argument{item.value(), folder});
      names.push_back(item.key());
    }
  }
  std::sort(names.begin(), names.end());
  for (const auto& [name, argument] : given) {
    if (std::binary_search(names.begin(), names.end(), name)) continue;
    throw Error(
        fmt::format("it has no argument '{}'", name),
        names.empty() ? R"(declare it there, with its default, under "arguments")" : suggest(name, names));
  }
  return bound;
}

FilledNode fill_in_arguments(const Json& node, const ArgumentMap& arguments) {
  FilledNode filled{node};
  for (auto attribute = filled.json.begin(); attribute != filled.json.end(); ++attribute) {
    const std::string& key = attribute.key();
    if (key == "name" || key == "op" || key == "inputs") continue;
    if (const Argument* whole = argument_named_by(*attribute, arguments)) filled.folders[key] = whole->folder;
    if (attribute->is_object()) {
      for (const auto& item : attribute->items()) {
        if (const Argument* part = argument_named_by(item.value(), arguments))
          filled.folders[key + "." + item.key()] = part->folder;
      }
    }
    at_place("'" + key + "'", [&] { replace_arguments(*attribute, arguments, 0); });
  }
  return filled;
}

}  // namespace pl
