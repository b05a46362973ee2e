#include "config/json/library.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "config/json/json_values.h"
#include "config/json/library_files.h"

namespace pl {
namespace {

constexpr std::string_view kAsItsOps = "as its own ops do";

/// The first comment from `position` on.
std::string comment_after(std::string_view text, std::size_t position) {
  const std::size_t start = text.find("// ", position) + 3;
  return std::string(text.substr(start, text.find('\n', start) - start));
}

Attribute first_use_of(const std::string& argument, const Json& file, const std::vector<OpSpec>& primitives) {
  for (const Json& node : file["nodes"]) {
    const auto op = std::find_if(primitives.begin(), primitives.end(),
                                 [&](const OpSpec& each) { return node["op"] == each.name; });
    for (const Attribute& attribute : op->attributes) {
      if (node.value(attribute.name, Json()) == "$" + argument) return attribute;
    }
  }
  throw Error(fmt::format("the library's argument '{}' is not used", argument), "remove it");
}

OpSpec library_op(std::string name, std::string_view text, const std::vector<OpSpec>& primitives) {
  const Json file = parse_json(text);
  OpSpec op{.name = std::move(name), .summary = comment_after(text, 0), .time_rule = std::string(kAsItsOps)};
  for (const auto& item : file["arguments"].items()) {
    Attribute& attribute = op.attributes.emplace_back(first_use_of(item.key(), file, primitives));
    attribute.name = item.key();
    attribute.doc = comment_after(text, text.find(fmt::format("\"{}\":", item.key())));
    attribute.required = attribute.required && item.value().is_null();
    attribute.fallback = item.value().is_null() ? "" : item.value().dump();
  }
  return op;
}

}  // namespace

std::vector<OpSpec> pipeline_ops(const std::vector<OpSpec>& primitives) {
  std::vector<OpSpec> ops{
      {.name = "pipeline",
       .summary = "Another pipeline file. Its inputs and outputs keep that file's names.",
       .time_rule = std::string(kAsItsOps),
       .most_inputs = kAnyInputs,
       .attributes = {
           {.name = "file", .kind = AttributeKind::File, .doc = "The .json.", .required = true},
           {.name = "arguments",
            .kind = AttributeKind::Arguments,
            .doc = "Values in place of the defaults of its `arguments`, or of its `parameters`."}}}};
  for (const auto& [path, text] : library_files())
    ops.push_back(library_op(std::filesystem::path(path).stem().string(), text, primitives));
  return ops;
}

std::optional<std::string_view> library_text(std::string_view op) {
  const auto found = library_files().find(fmt::format("config/json/library/{}.json", op));
  return found == library_files().end() ? std::nullopt : std::optional(found->second);
}

}  // namespace pl
